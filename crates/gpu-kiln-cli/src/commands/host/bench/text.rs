//! The results of a case, for people.

use gpu_kiln_host::bench::{Baselines, Case, Change, Outcome, Verdict};

/// A line for each variant, and under it one for each comparison.
pub(super) fn describe(case: &Case, outcomes: &[Outcome], baseline: &str) -> String {
    let variant = |it: &Outcome| it.variant.clone().unwrap_or_else(|| "plain".to_owned());
    let label = |it: &Outcome| match (outcomes, &it.variant) {
        ([_], None) => case.name.clone(),
        _ => format!("{} ({})", case.name, variant(it)),
    };
    let width = outcomes
        .iter()
        .map(|it| label(it).chars().count())
        .max()
        .unwrap_or(0);
    let baseline = if baseline == Baselines::LAST {
        "the last run".to_owned()
    } else {
        format!("the baseline `{baseline}`")
    };
    let mut lines = Vec::new();
    for outcome in outcomes {
        let [median, low, high] = [
            outcome.times.median,
            outcome.times.quartiles[0],
            outcome.times.quartiles[1],
        ]
        .map(|it| with_prefix(it, "s"));
        let rate = with_prefix(outcome.threads_per_second, "threads/s");
        lines.push(format!(
            "{:width$}  {median}  (middle half {low} to {high})  {rate}",
            label(outcome)
        ));
        let changes = [
            (
                outcome.against_first,
                format!("`{}`", variant(&outcomes[0])),
            ),
            (outcome.against_baseline, baseline.clone()),
        ];
        lines.extend(changes.iter().filter_map(|(change, other)| {
            Some(format!("    {}", against(change.as_ref()?, other)))
        }));
        lines.extend(outcome.results_differ.then(|| {
            format!(
                "    its results differ from those of `{}`",
                variant(&outcomes[0])
            )
        }));
    }
    lines.join("\n")
}

fn against(change: &Change, other: &str) -> String {
    let [ratio, low, high] =
        [change.ratio, change.interval[0], change.interval[1]].map(|it| match change.ratio {
            0.5..2.0 => format!("{:+.1}%", (it - 1.0) * 100.0),
            2.0.. => format!("{it:.2}×"),
            _ => format!("{it:.3}×"),
        });
    let verdict = match change.verdict {
        Verdict::Faster => "faster",
        Verdict::Slower => "slower",
        Verdict::NoChange => "no change beyond noise",
    };
    format!("{ratio} ({low} to {high}) against {other}: {verdict}")
}

/// Such as `15.32 µs`.
fn with_prefix(value: f64, unit: &str) -> String {
    let step = (value.log10() / 3.0).floor().clamp(-3.0, 4.0);
    let (scaled, prefix) = (
        value / 1000_f64.powf(step),
        ["n", "µ", "m", "", "k", "M", "G", "T"][(step + 3.0) as usize],
    );
    let decimals = 3_usize.saturating_sub(scaled.log10() as usize);
    format!(
        "{scaled:.decimals$} {prefix}{}{unit}",
        if unit.len() > 1 && !prefix.is_empty() {
            " "
        } else {
            ""
        }
    )
}
