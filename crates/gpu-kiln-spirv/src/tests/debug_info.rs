use super::{assemble, assert_is};
use crate::{Passes, Stage, Strip, strings};

const MODULE: &str = r#"
    String %1 "/home/a/lib.rs"
    String %2 "value:%f"
    Source 0 0 %1 "fn_main"
    Name %3 "main"
    Line %1 4 2
    ExtInst %4 %5 %6 1 %2
"#;

#[test]
fn stripping_sources_keeps_names_and_format_strings() {
    let passes = Passes {
        strip: Strip::Sources,
        ..Passes::default()
    };
    let module = assemble(MODULE);
    let stripped = passes.run(Stage::AfterLink, &module).unwrap();
    assert_is(
        &stripped,
        "String %2 \"value:%f\"\nName %3 \"main\"\nExtInst %4 %5 %6 1 %2",
    );
    assert_eq!(strings(&stripped).unwrap(), ["value:%f"]);
}
