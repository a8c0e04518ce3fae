//! `#[gpu_test(agree)]`: the code that calls the function on words, on either side.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Expr, FnArg, ItemFn, Result, ReturnType};

/// The bodies of the CPU's test and of the entry point. It takes each `#[range]` off `function`.
pub fn bodies(
    function: &mut ItemFn,
    tolerance: Option<Expr>,
    inputs: Option<Expr>,
) -> Result<[TokenStream; 2]> {
    let (mut parameters, mut arguments, mut offset) = (Vec::new(), Vec::new(), quote!(0));
    for input in &mut function.sig.inputs {
        let FnArg::Typed(input) = input else {
            return Err(Error::new_spanned(input, "a GPU test cannot take `self`"));
        };
        let ranges = input.attrs.extract_if(.., |it| it.path().is_ident("range"));
        let range = match Vec::from_iter(ranges).as_slice() {
            [] => syn::parse_quote!(..),
            [range] => range.parse_args::<Expr>()?,
            [_, second, ..] => return Err(Error::new_spanned(second, "a parameter has one range")),
        };
        let (pattern, ty) = (&input.pat, &input.ty);
        let name = quote!(#pattern).to_string();
        let name = name.trim_start_matches("mut ");
        let words = quote_spanned!(ty.span()=> <#ty as ::gpu_kiln_test::Words<_>>);
        parameters.push(quote!(::gpu_kiln_test::agree::parameter::<#ty, _>(#name, #range)));
        arguments.push(quote!(#words::read(__words, __at + #offset)));
        offset.extend(quote!(+ #words::COUNT));
    }
    let result = match &function.sig.output {
        ReturnType::Default => quote!(<() as ::gpu_kiln_test::Words<_>>),
        ReturnType::Type(_, ty) => quote_spanned!(ty.span()=> <#ty as ::gpu_kiln_test::Words<_>>),
    };
    let name = &function.sig.ident;
    let stride = quote!((#offset + #result::COUNT + 1));
    let call = quote! {
        let __result = #name(#(#arguments),*);
        #result::write(__result, __words, __at + #offset);
        __words[__at + #stride - 1] = 1;
    };
    let tolerance = tolerance.unwrap_or(syn::parse_quote!(1e-5));
    let inputs = inputs.unwrap_or(syn::parse_quote!(10_000));
    let on_cpu = quote! {
        ::gpu_kiln_test::agree::Function {
            parameters: &[#(#parameters),*],
            result: #result::shape(),
            tolerance: ::core::convert::Into::<f64>::into(#tolerance),
            inputs: #inputs,
            stride: #stride,
            call: |__words, __at| { #call },
        }
        .serve()
    };
    let on_gpu = quote! {
        __state.run(__id.x, 0, |__index| {
            let __at = __index as usize * #stride;
            #call
        })
    };
    Ok([on_cpu, on_gpu])
}
