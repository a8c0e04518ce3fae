//! `println!` for the GPU: one `DebugPrintf` for each piece of text and each value.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Error, Expr, Ident, LitStr, Result, Token};

pub fn expand(input: TokenStream) -> Result<TokenStream> {
    let mut arguments =
        (Punctuated::<Expr, Token![,]>::parse_terminated.parse2(input)?).into_iter();
    let format: LitStr = match arguments.next() {
        Some(format) => syn::parse2(quote!(#format))?,
        None => syn::parse_quote!(""),
    };
    let (mut names, mut values) = (Vec::new(), Vec::new());
    for argument in arguments {
        let (name, value) = match argument {
            Expr::Assign(syn::ExprAssign { left, right, .. }) => {
                (quote!(#left).to_string(), *right)
            }
            value => (String::new(), value),
        };
        names.push(name);
        values.push(value);
    }
    let variables = Vec::from_iter((0..values.len()).map(|index| format_ident!("__value_{index}")));

    let (mut prints, mut next) = (TokenStream::new(), 0..);
    for (text, placeholder) in pieces(&(format.value() + "\n")) {
        prints.extend(text.split_inclusive(['{', '}']).map(print_text));
        let Some(name) = placeholder else { continue };
        let index = match name.as_str() {
            "" => next.next(),
            _ => (name.parse().ok()).or_else(|| names.iter().position(|own| *own == name)),
        };
        let missing = || Error::new(format.span(), "a placeholder has no argument");
        let reference = match index {
            Some(index) => variables
                .get(index)
                .map(|it| quote!(#it))
                .ok_or_else(missing)?,
            None => {
                let mut captured: Ident = syn::parse_str(&name).map_err(|_| missing())?;
                captured.set_span(format.span());
                quote!(&#captured)
            }
        };
        prints.extend(quote!((&&&&Printer(#reference)).print();));
    }
    Ok(quote! {
        match (#(&(#values),)*) {
            (#(#variables,)*) => {
                #[allow(unused_imports)]
                use ::gpu_kiln_test::gpu::printing::*;
                #prints
            }
        }
    })
}

/// Prints text that has a brace at most at its end.
fn print_text(text: &str) -> TokenStream {
    let plain = text.trim_end_matches(['{', '}']);
    let brace = text[plain.len()..].chars().map(u32::from);
    let format = (!plain.is_empty())
        .then(|| plain.replace('%', "%%"))
        .into_iter();
    quote! {
        #(unsafe { ::spirv_std::macros::debug_printf!(#format) };)*
        #(::gpu_kiln_test::gpu::print_char(#brace);)*
    }
}

/// Each run of text, and the name or index in the placeholder after it.
fn pieces(format: &str) -> Vec<(String, Option<String>)> {
    let (mut pieces, mut text) = (Vec::new(), String::new());
    let mut chars = format.chars().peekable();
    while let Some(char) = chars.next() {
        if "{}".contains(char) && chars.next_if_eq(&char).is_none() {
            let inside: String = chars.by_ref().take_while(|char| *char != '}').collect();
            let name = inside.split(':').next().unwrap_or_default().trim();
            pieces.push((std::mem::take(&mut text), Some(name.to_owned())));
        } else {
            text.push(char);
        }
    }
    pieces.push((text, None));
    pieces
}
