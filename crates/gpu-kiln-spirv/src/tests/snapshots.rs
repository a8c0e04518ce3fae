//! What each pass makes of `tests/passes/NAME.spvasm` is in `NAME.after.spvasm`.
//! `SNAPSHOTS=overwrite` writes it.

use crate::passes::PASSES;
use crate::{Lowering, PanicMessage, Passes, REVISION, Stage, Strip};
use sha2::{Digest, Sha256};
use snapbox::cmd::Command;
use spirv::Capability;
use std::path::{Path, PathBuf};

/// The backend's private instruction set, and the name under which SPIRV-Tools accepts it.
const PRIVATE: [&str; 2] = ["Rust.rustc_codegen", "NonSemantic.Rust.rustc_codegen"];

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/passes")
        .join(name)
}

fn read(name: &str) -> String {
    std::fs::read_to_string(path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

fn options() -> Passes {
    let prefixes = [("/work/shader/", "shader-0.1.0/"), ("/work/", "./")];
    Passes {
        marked_files: Some(["src/lib.rs".into()].into()),
        origin_files: Some(["src/lib.rs".into()].into()),
        defer_panics: Some(PanicMessage::WithBacktrace),
        lower: Some(Lowering::Refused),
        pad_structs: true,
        is_uncorrected: true,
        strip: Strip::All,
        canonical: true,
        capabilities: [Capability::Shader as u32, Capability::Int64 as u32].into(),
        path_prefixes: prefixes.map(|(old, new)| (old.into(), new.into())).into(),
        repair: true,
        narrow_images: true,
        report_slots: Some([(("kernel".into(), false), (1, 2))].into()),
        probe_binding: Some(998),
    }
}

/// Runs a program of SPIRV-Tools on `input`, and returns what it printed.
fn tool(line: &str, input: &[u8], about: &str) -> Vec<u8> {
    let (program, args) = line.split_once(' ').unwrap();
    let command = Command::new(program).args(args.split(' ')).stdin(input);
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{program}: {error}"));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{program} on {about}: {errors}");
    output.stdout
}

/// The module, and the name of each of its ids from 1 on.
pub(super) fn assemble(text: &str, about: &str) -> (Vec<u8>, Vec<String>) {
    let (mut numbered, mut names, mut is_quoted) = (String::new(), Vec::<String>::new(), false);
    let lines = text
        .lines()
        .filter(|line| !line.trim_start().starts_with(';'));
    let text = Vec::from_iter(lines).join("\n") + "\n";
    for token in text.split_inclusive([' ', '\n']) {
        let (name, space) = token.split_at(token.len() - 1);
        if name.starts_with('%') && !is_quoted {
            let index = names
                .iter()
                .position(|known| known == name)
                .unwrap_or(names.len());
            names.extend((index == names.len()).then(|| name.to_owned()));
            numbered += &format!("%{}{space}", index + 1);
        } else {
            is_quoted ^= token.matches('"').count() == 1;
            numbered += token;
        }
    }
    let line = "spirv-as --target-env spv1.5 --preserve-numeric-ids -o - -";
    (tool(line, numbered.as_bytes(), about), names)
}

/// The module as text. An id that has no name in `names` gets the disassembler's.
fn disassemble(spirv: &[u8], names: &[String], about: &str) -> String {
    let [raw, friendly] = [" --raw-id", ""].map(|flag| {
        let line = format!("spirv-dis --no-header --no-indent --no-color{flag} -");
        String::from_utf8(tool(&line, spirv, about)).unwrap()
    });
    let mut named = String::new();
    let tokens = raw.split_inclusive([' ', '\n']);
    for (raw, friendly) in tokens.zip(friendly.split_inclusive([' ', '\n'])) {
        let (id, space) = raw.split_at(raw.len() - 1);
        let number = id.strip_prefix('%').and_then(|it| it.parse::<usize>().ok());
        match number.and_then(|number| names.get(number - 1)) {
            Some(name) => named.extend([name, space]),
            None => named += friendly,
        }
    }
    let (mut text, mut is_in_block) = (String::new(), false);
    for line in named.lines() {
        let is_edge = line.ends_with("= OpLabel") || line == "OpFunctionEnd";
        let lead = match line.contains("= OpFunction ") {
            true => "\n",
            false if is_in_block && !is_edge => "    ",
            false => "",
        };
        text.extend([lead, line, "\n"]);
        is_in_block =
            is_in_block != is_edge && line != "OpFunctionEnd" || line.ends_with("= OpLabel");
    }
    text
}

fn rename_import(spirv: &[u8], old: &str, new: &str) -> Vec<u8> {
    use gpu_kiln_ir::{Binary, Module, Section, words::string_words};
    let mut module = Module::of_declarations(&Binary::head(spirv).unwrap()).unwrap();
    module.edit(Section::Imports, |all| {
        for import in all {
            import.args = string_words(&import.string(0).replace(old, new));
        }
    });
    module.to_bytes().unwrap()
}

#[test]
#[cfg_attr(not(feature = "test-tools"), ignore = "run by `cargo xtask test`")]
fn each_pass_turns_its_valid_input_into_its_valid_snapshot() {
    for (name, stage, ..) in PASSES {
        let (before, mut names) = assemble(&read(&format!("{name}.spvasm")), name);
        if *name == "canonical" {
            // It gives every id another number.
            names.clear();
        }
        let input = rename_import(&before, PRIVATE[1], PRIVATE[0]);
        let after = options().run_only(|own, _| own == *name, &input).unwrap();
        let after = rename_import(&after, PRIVATE[0], PRIVATE[1]);

        let rules = if *stage == Stage::BeforeLink {
            "spv1.5"
        } else {
            "vulkan1.2"
        };
        let [before, after] = [("input", before), ("output", after)].map(|(which, spirv)| {
            let about = format!("the {which} of `{name}`");
            tool(&format!("spirv-val --target-env {rules} -"), &spirv, &about);
            disassemble(&spirv, &names, &about)
        });
        assert_ne!(before, after, "`{name}` leaves its input unchanged");
        let snapshot = path(&format!("{name}.after.spvasm"));
        snapbox::assert_data_eq!(after, snapbox::Data::read_from(&snapshot, None).raw());
    }
}

#[test]
fn each_pass_has_a_snapshot_and_each_snapshot_a_pass() {
    let of_pass = |name| ["spvasm", "after.spvasm"].map(|ending| format!("{name}.{ending}"));
    let mut expected = Vec::from_iter(PASSES.iter().flat_map(|(name, ..)| of_pass(name)));
    expected.push("revisions.txt".into());
    let files = std::fs::read_dir(path("")).unwrap();
    let mut found = Vec::from_iter(files.map(|it| it.unwrap().file_name().into_string().unwrap()));
    expected.sort();
    found.sort();
    assert_eq!(found, expected);
}

/// `revisions.txt` has a line for each revision: its number, and a hash of its snapshots.
#[test]
fn the_revision_is_raised_when_a_snapshot_changes() {
    let snapshots = PASSES
        .iter()
        .map(|(name, ..)| read(&format!("{name}.after.spvasm")));
    let hash = Sha256::digest(String::from_iter(snapshots));
    let hash = String::from_iter(hash[..8].iter().map(|byte| format!("{byte:02x}")));
    let revisions = read("revisions.txt");
    let (count, last) = (
        revisions.lines().count(),
        revisions.lines().last().unwrap_or_default(),
    );
    assert!(
        last == format!("{count} {hash}"),
        "a snapshot has changed: raise `REVISION`, and add the line `{} {hash}` to revisions.txt",
        count + 1
    );
    assert_eq!(
        REVISION as usize, count,
        "`REVISION` is not the last in revisions.txt"
    );
}
