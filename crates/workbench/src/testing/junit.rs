//! Results as JUnit XML, which CI systems show.

use weft_model::test::{TestResult, Verdict};

pub fn junit(project: &str, results: &[TestResult]) -> String {
    let count = |verdict| results.iter().filter(|result| result.verdict == verdict).count();
    let totals = format!(
        r#"name="{}" tests="{}" failures="{}" errors="{}" time="{}""#,
        escaped(project),
        results.len(),
        count(Verdict::Failed),
        count(Verdict::Invalid),
        seconds(results.iter().map(|result| result.milliseconds).sum()),
    );
    let cases: String = results.iter().map(|result| case(project, result)).collect();
    let declaration = r#"<?xml version="1.0" encoding="UTF-8"?>"#;
    format!("{declaration}\n<testsuites {totals}>\n  <testsuite {totals}>\n{cases}  </testsuite>\n</testsuites>\n")
}

fn case(project: &str, result: &TestResult) -> String {
    let (project, name, time) = (escaped(project), escaped(&result.name), seconds(result.milliseconds));
    let start = format!(r#"    <testcase classname="{project}" name="{name}" time="{time}""#);
    let element = match result.verdict {
        Verdict::Passed | Verdict::Updated => return format!("{start}/>\n"),
        Verdict::Failed => "failure",
        Verdict::Invalid => "error",
    };
    let lines: Vec<String> = result.lines().iter().map(|line| escaped(line)).collect();
    let (message, all) = (lines.first().map_or("", String::as_str), lines.join("\n"));
    format!("{start}>\n      <{element} message=\"{message}\">{all}</{element}>\n    </testcase>\n")
}

fn seconds(milliseconds: u64) -> String {
    format!("{}.{:03}", milliseconds / 1000, milliseconds % 1000)
}

/// XML cannot hold most control characters in any form, so they are spelled out.
fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        '&' => "&amp;".into(),
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '"' => "&quot;".into(),
        _ if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') => c.escape_default().to_string(),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}
