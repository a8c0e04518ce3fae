use super::{assemble, assert_is};
use crate::{embeds_source, replace_strings, strip_debug_info};

const MODULE: &str = r#"
    String %1 "/home/a/lib.rs"
    String %2 "value:%f"
    Source 0 0 %1 "fn_main"
    Name %3 "main"
    Line %1 4 2
    ExtInst %4 %5 %6 1 %2
"#;

#[test]
fn stripping_keeps_only_format_strings() {
    let stripped = strip_debug_info(&assemble(MODULE)).unwrap();
    assert_is(&stripped, "String %2 \"value:%f\"\nExtInst %4 %5 %6 1 %2");
    assert_eq!(embeds_source(&assemble(MODULE)), Ok(true));
    assert_eq!(embeds_source(&stripped), Ok(false));
    assert_eq!(embeds_source(&assemble("Source 0 0 %1")), Ok(false));
}

#[test]
fn a_string_can_change_its_length() {
    let replaced = replace_strings(&assemble(MODULE), |text| text.replace("/home/a", "a")).unwrap();
    assert_is(&replaced, &MODULE.replace("/home/a", "a"));
}
