//! Compatibility, case by case.

use super::*;

#[track_caller]
fn check(old: &Interface, new: &Interface, expected: &[&str]) {
    let found = old.incompatibilities(new).into_iter();
    let found: Vec<_> = found
        .map(|f| format!("{}: {}", f.path, f.summary))
        .collect();
    assert_eq!(found, expected);
}

fn pair(name: &str, first: &str, second: &str) -> Type {
    structure(name, &[(first, 0, F32), (second, 4, F32)])
}

#[test]
fn a_finding_reads_like_a_compiler_error() {
    let lights = |offset| {
        let light = structure("Light", &[("position", 0, vec(3)), ("power", offset, F32)]);
        kernel(&[array(light, None, 32)])
    };
    assert_eq!(
        lights(12).incompatibilities(&lights(16))[0].to_string(),
        "error: a field moved\n  \
         --> compute entry point `main`, set 0, binding 0, `buffer0[].power`\n   \
         = was: f32 at offset 12\n   \
         = now: f32 at offset 16\n   \
         = help: rebuild the app"
    );
}

#[test]
fn a_surviving_field_name_may_not_change_place() {
    let old = kernel(&[pair("P", "a", "b")]);
    check(&old, &kernel(&[pair("Q", "x", "b")]), &[]);
    let swapped = ["buffer0.b: a field moved", "buffer0.a: a field moved"];
    check(&old, &kernel(&[pair("P", "b", "a")]), &swapped);
    let shifted = ["buffer0.b: a field moved", "buffer0.c: a field was added"];
    check(&old, &kernel(&[pair("P", "b", "c")]), &shifted);
}

#[test]
fn a_surviving_variable_or_type_name_may_not_change_place() {
    let (camera, light) = (pair("Camera", "a", "b"), pair("Light", "a", "b"));
    let old = kernel(&[camera.clone(), light.clone()]);
    let retyped = ["buffer0: a type changed", "buffer1: a type changed"];
    check(&old, &kernel(&[light, camera]), &retyped);

    let old = kernel(&[F32, F32]);
    let mut new = old.clone();
    new.entry_points[0].bindings[0].name = "buffer1".into();
    new.entry_points[0].bindings[1].name = "buffer0".into();
    check(
        &old,
        &new,
        &["buffer1: a binding moved", "buffer0: a binding moved"],
    );
}

#[test]
fn an_inserted_field_is_named_even_in_padding() {
    let params = |middle: &[_]| {
        let fields = [&[("time", 0, F32)], middle, &[("tint", 16, vec(4))]].concat();
        kernel(&[structure("Params", &fields)])
    };
    let (without, with) = (params(&[]), params(&[("gain", 4, F32)]));
    check(&without, &with, &["buffer0.gain: a field was added"]);
    check(&with, &without, &[]);
}

#[test]
fn strides_and_lengths_count() {
    let old = kernel(&[array(vec(3), Some(4), 12)]);
    let strided = kernel(&[array(vec(3), Some(4), 16)]);
    check(&old, &strided, &["buffer0: an array's stride changed"]);
    let longer = kernel(&[array(vec(3), Some(5), 12)]);
    check(&old, &longer, &["buffer0: a type changed"]);
}

#[test]
fn a_capability_must_be_frozen_or_configured() {
    let (mut old, mut new) = (kernel(&[]), kernel(&[]));
    new.capabilities.insert("Int64".into());
    check(&old, &new, &[": a new capability is needed"]);
    check(&new, &old, &[]);
    old.configured_capabilities.insert("Int64".into());
    check(&old, &new, &[]);
}

#[test]
fn a_comparison_sampler_may_fall_unused_but_may_not_sample() {
    let mut samples = kernel(&[F32]);
    samples.entry_points[0].bindings[0].resource = Resource::Sampler;
    let (mut compares, mut unused) = (samples.clone(), samples.clone());
    compares.entry_points[0].usage.comparison.insert([0, 0]);
    unused.entry_points[0].usage.unused.insert([0, 0]);
    check(&compares, &unused, &[]);
    check(&compares, &samples, &["buffer0: a sampler's use changed"]);
}

const DISAGREE: &str = ": two stages no longer agree on what they pass";

fn stage(stage: Stage, name: &str, input: Option<Type>, output: Option<Type>) -> EntryPoint {
    let mut entry = entry(stage, name);
    entry.inputs.extend(input.map(|ty| varying(0, "v", ty)));
    entry.outputs.extend(output.map(|ty| varying(0, "v", ty)));
    entry
}

#[test]
fn varyings_may_change_only_on_every_side_together() {
    let vs = |length| stage(Stage::Vertex, "vs", None, Some(vec(length)));
    let fs = |name, length| stage(Stage::Fragment, name, Some(vec(length)), None);
    let old = shader([vs(2), fs("a", 2), fs("b", 2)]);
    check(&old, &shader([vs(3), fs("a", 3), fs("b", 3)]), &[]);
    check(&old, &shader([vs(3), fs("a", 3), fs("b", 2)]), &[DISAGREE]);
    check(&old, &shader([vs(2), fs("a", 3), fs("b", 2)]), &[DISAGREE]);
    // The vertex shader is in another crate.
    check(&shader([fs("a", 2)]), &shader([fs("a", 3)]), &[DISAGREE]);
}

#[test]
fn varyings_of_one_type_may_swap_only_on_both_sides() {
    let two = |[a, b]: [&str; 2]| std::vec![varying(0, a, F32), varying(1, b, F32)];
    let vs = |names| EntryPoint {
        outputs: two(names),
        ..entry(Stage::Vertex, "vs")
    };
    let fs = |names| EntryPoint {
        inputs: two(names),
        ..entry(Stage::Fragment, "fs")
    };
    let (uv, vu) = (["u", "v"], ["v", "u"]);
    let old = shader([vs(uv), fs(["s", "t"])]);
    check(&old, &shader([vs(vu), fs(["t", "s"])]), &[]);
    check(&old, &shader([vs(["x", "y"]), fs(["s", "t"])]), &[]);
    check(&old, &shader([vs(vu), fs(["s", "t"])]), &[DISAGREE]);
    check(&old, &shader([vs(uv), fs(["t", "s"])]), &[DISAGREE]);
    check(&shader([fs(uv)]), &shader([fs(vu)]), &[DISAGREE]);
}

#[test]
fn a_geometry_shader_takes_an_array_of_the_outputs() {
    let both = |sent, received, mode: &str| {
        let inputs = array(vec(received), Some(3), 16);
        let mut gs = stage(Stage::Geometry, "gs", Some(inputs), None);
        gs.modes.insert(mode.into());
        shader([stage(Stage::Vertex, "vs", None, Some(vec(sent))), gs])
    };
    let old = both(2, 2, "Triangles");
    check(&old, &both(4, 4, "Triangles"), &[]);
    check(&old, &both(2, 4, "Triangles"), &[DISAGREE]);
    check(
        &old,
        &both(2, 2, "InputLines"),
        &[": the input primitive changed"],
    );
}

#[test]
fn payloads_may_change_only_on_both_sides_together() {
    let rays = |sent, received| {
        let with = |stage, kind, length| {
            let mut entry = entry(stage, "main");
            let (name, ty) = ("payload".into(), vec(length));
            entry.payloads.push(Payload { kind, name, ty });
            entry
        };
        shader([
            with(Stage::RayGeneration, PayloadKind::Ray, sent),
            with(Stage::Miss, PayloadKind::IncomingRay, received),
            entry(Stage::Compute, "unrelated"),
        ])
    };
    check(&rays(3, 3), &rays(4, 4), &[]);
    check(&rays(3, 3), &rays(4, 3), &[DISAGREE]);
    check(&rays(3, 3), &rays(3, 4), &[DISAGREE]);
}
