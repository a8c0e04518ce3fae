//! `#[gpu_test]`

use crate::agree;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::{Error, Expr, ItemFn, LitStr, Meta, Result, ReturnType};

const ARGUMENTS: &str =
    "write `threads = N`, or `agree` with an optional `tolerance = X` and `inputs = N`";

pub fn expand(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let (mut threads, mut tolerance, mut inputs) = (None::<Expr>, None, None);
    let mut agrees = false;
    let parser = syn::meta::parser(|argument| {
        let name = argument.path.get_ident().map(ToString::to_string);
        match name.unwrap_or_default().as_str() {
            "threads" => threads = Some(argument.value()?.parse()?),
            "agree" => agrees = true,
            "tolerance" => tolerance = Some(argument.value()?.parse()?),
            "inputs" => inputs = Some(argument.value()?.parse()?),
            _ => return Err(argument.error(ARGUMENTS)),
        }
        Ok(())
    });
    parser.parse2(arguments.clone())?;
    let is_mixed = match agrees {
        true => threads.is_some(),
        false => tolerance.is_some() || inputs.is_some(),
    };
    if is_mixed {
        return Err(Error::new_spanned(arguments, ARGUMENTS));
    }

    let mut function: ItemFn = syn::parse2(item)?;
    check_signature(&function, threads.is_some(), agrees)?;
    let mut attributes = std::mem::take(&mut function.attrs);
    let name = function.sig.ident.clone();
    function.block.stmts.insert(
        0,
        syn::parse_quote! {
            #[allow(unused_imports)]
            use ::gpu_kiln_test::{assert_eq, assert_ne, println};
        },
    );

    // The runner reads these from the name of an exported function.
    let (mut ignore, mut should_panic, mut others) = (String::new(), String::new(), Vec::new());
    for attribute in &attributes {
        if attribute.path().is_ident("ignore") {
            ignore = format!("={}", text_of(&attribute.meta)?);
        } else if attribute.path().is_ident("should_panic") {
            if agrees {
                let problem = "with `agree`, an input may panic if it does so on both sides";
                return Err(Error::new_spanned(attribute, problem));
            }
            should_panic = format!("={}", text_of(&attribute.meta)?);
        } else {
            others.push(attribute.clone());
        }
    }
    let (kind, workgroup, [on_cpu, on_gpu]) = match threads {
        None if agrees => {
            attributes = others.clone();
            attributes.push(syn::parse_quote!(#[ignore = "run by `cargo gpu test`"]));
            let bodies = agree::bodies(&mut function, tolerance, inputs)?;
            ("agree", quote!(64), bodies)
        }
        Some(threads) => {
            let on_cpu = quote!(::gpu_kiln_test::cpu::run_threads(const { #threads }, #name));
            let on_gpu = quote!(__state.run(__id.x, const { #threads }, #name));
            ("threads", quote!(64), [on_cpu, on_gpu])
        }
        None => {
            let on_gpu = quote!(__state.run(__id.x, 1, |_| #name()));
            ("single", quote!(1), [quote!(#name()), on_gpu])
        }
    };
    let words = agrees.then_some(quote! {
        #[spirv(storage_buffer, descriptor_set = 0, binding = 1)]
        __words: &mut [u32],
    });
    let description = format!(
        "\x1f{}\x1f{kind}\x1f{ignore}\x1f{should_panic}",
        name.unraw()
    );
    let entry_point = format_ident!("__gpu_test_{}", name);
    Ok(quote! {
        ::gpu_kiln_test::by_target! {
            {
                #[::core::prelude::v1::test]
                #(#attributes)*
                fn #name() {
                    #function
                    #on_cpu
                }
            }
            {
                #[cfg(test)]
                #(#others)*
                #function

                #[cfg(test)]
                const _: () = {
                    #[unsafe(export_name = concat!("gpu-kiln-test\x1f", module_path!(), #description))]
                    fn description() {}
                };

                #[cfg(test)]
                #[::spirv_std::spirv(compute(threads(#workgroup)))]
                // An exported function is compiled even if its module is private.
                #[unsafe(export_name = concat!(module_path!(), "::", stringify!(#entry_point)))]
                pub fn #entry_point(
                    #[spirv(global_invocation_id)] __id: ::spirv_std::glam::UVec3,
                    #[spirv(storage_buffer, descriptor_set = 0, binding = 0)]
                    __state: &mut ::gpu_kiln_test::gpu::State,
                    #words
                ) {
                    #on_gpu
                }
            }
        }
    })
}

fn check_signature(function: &ItemFn, has_threads: bool, agrees: bool) -> Result<()> {
    let signature = &function.sig;
    let problem = match signature.inputs.len() {
        _ if signature.asyncness.is_some() || !signature.generics.params.is_empty() => {
            "a GPU test cannot be `async` or generic"
        }
        _ if agrees => return Ok(()),
        _ if !matches!(signature.output, ReturnType::Default) => {
            "only a `#[gpu_test(agree)]` returns a value"
        }
        0 if has_threads => "a test with `threads` takes its id, as in `fn test(id: u32)`",
        1 if !has_threads => "a test that takes an id needs `#[gpu_test(threads = N)]`",
        0 | 1 => return Ok(()),
        _ => "a GPU test takes at most its id, as in `fn test(id: u32)`",
    };
    Err(Error::new_spanned(signature, problem))
}

/// The text of `name = "text"` or `name(expected = "text")`. A bare `name` has the empty one.
fn text_of(meta: &Meta) -> Result<String> {
    match meta {
        Meta::Path(_) => Ok(String::new()),
        Meta::List(list) => text_of(&list.parse_args()?),
        Meta::NameValue(syn::MetaNameValue { value, .. }) => {
            Ok(syn::parse2::<LitStr>(quote!(#value))?.value())
        }
    }
}
