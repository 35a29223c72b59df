//! Malformed files, and the limits.

use std::io::Write;

use serde_json::json;
use weft_formats::read::{Extent, Meter, limits};

use super::{assert_has, file};

#[test]
fn each_fault_has_its_place_and_cause() {
    let faults = [
        ("a.json", "[{\"a\":1},\n {\"a\":", "line 2, column 7: the text ends within"),
        ("a.json", "[1,2,]", "column 6: a comma follows the last item"),
        ("a.json", "// orders\n[]", "line 1, column 1: JSON has no comments"),
        ("a.json", "{\"é\": NaN}", "column 7: expected a value, but found `NaN`"),
        ("a.json", "[1] x", "`x` follows the end"),
        ("a.json", "{'a':1}", "expected a key"),
        ("a.json", "", "empty"),
        ("a.jsonl", "{\"a\":1}\n{\"a\" 2}\n", "line 2, column 6: expected `:`"),
        ("a.xml", "<a>\n<b></c></a>", "line 2, column 4: expected </b>, but found </c>"),
        ("a.xml", "<a><b>1</b>", "the text ends within the element <a>"),
        ("a.xml", "<a>R & D</a>", "column 6: an `&` starts no reference"),
        ("a.xml", "<a>1 < 2</a>", "`&lt;`"),
        ("a.xml", "<a>&nbsp;</a>", "`&nbsp;` is not declared"),
        ("a.xml", "<a x='1' x='2'/>", "`x` is given twice"),
        ("a.xml", "<a x=1/>", "a quote around"),
        ("a.xml", "<p:a/>", "the prefix `p` is not declared"),
        ("a.xml", "<a/><a/>", "outside the root element"),
        ("a.xml", "<a>\u{1B}</a>", "U+001B"),
        ("a.xml", "<?xml version='1.0' encoding='x'?><a/>", "no encoding `x`"),
        ("a.csv", "a,b\n1,\"x\n2,y\n", "line 2, column 3: the quote that opens here is never closed"),
        ("a.csv", "a,b\n1,\"x\n2,\"y\"\n", "line 2, column 3: the quote that opens here is closed in the middle"),
        ("a.xlsx", "a,b", "cannot be read as a workbook"),
        ("a.bin", "", "names no format"),
    ];
    for (name, text, wanted) in faults {
        let error = file(name, text).error();
        assert!(error.starts_with(name), "{error}");
        assert_has(&error, wanted);
    }
}

#[test]
fn a_missing_file_is_named() {
    let mut missing = file("a.csv", "");
    missing.source.files[0].path.set_extension("gone");
    assert_has(&missing.error(), "a.csv: there is no such file");
}

#[test]
fn text_in_another_encoding_is_refused_until_that_is_set() {
    let latin = file("a.csv", b"name\nZo\xEB\n");
    assert_has(&latin.error(), "line 2, column 3: the text is not in the encoding UTF-8");
    assert_eq!(latin.with(json!({"encoding": "windows-1252"})).read().rows(), ["{'name':'Zoë'}"]);
    assert_has(&file("a.csv", b"name\n\x82 \n").with(json!({"encoding": "shift_jis"})).error(), "Shift_JIS");
}

#[test]
fn compressed_files_are_read_unless_they_are_cut_off() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(b"a\n1\n").unwrap();
    for (name, bytes) in
        [("a.csv.gz", gzip.finish().unwrap()), ("a.csv.zst", zstd::encode_all(&b"a\n1\n"[..], 1).unwrap())]
    {
        assert_eq!(file(name, &bytes).read().rows(), ["{'a':1}"]);
        assert_has(&file(name, &bytes[..bytes.len() - 3]).error(), "cut off");
    }
}

#[test]
fn nesting_has_a_limit() {
    let deep = |open: &str, close: &str, depth| format!("{}1{}", open.repeat(depth), close.repeat(depth));
    for (name, open, close) in [("a.json", "[", "]"), ("a.json", "{\"a\":", "}"), ("a.xml", "<a>", "</a>")] {
        assert_has(&file(name, deep(open, close, 100_000)).error(), "limit of 256 levels");
        assert_eq!(file(name, deep(open, close, limits::DEPTH - 1)).read().rows().len(), 1);
    }
}

#[test]
fn entities_have_limits_and_never_reach_outside() {
    let levels = (1..12).map(|level| format!("<!ENTITY e{level} '{}'>", format!("&e{};", level - 1).repeat(10)));
    let laughs = format!("<!DOCTYPE a [<!ENTITY e0 ''>{}]><a>&e11;</a>", levels.collect::<String>());
    assert_has(&file("a.xml", laughs).error(), "entities expand beyond the limit");
    assert_has(&file("a.xml", "<!DOCTYPE a [<!ENTITY e '&e;'>]><a>&e;</a>").error(), "holds itself");
    assert_has(&file("a.xml", "<!DOCTYPE a [<!ENTITY e SYSTEM 'a.xml'>]><a>&e;</a>").error(), "external entity");
}

#[test]
fn a_record_has_a_limit() {
    let mut packed = zstd::encode_all(&b"[\""[..], 1).unwrap();
    packed.extend(zstd::encode_all(&vec![b'x'; 1 << 20][..], 1).unwrap().repeat(300));
    assert_has(&file("a.json.zst", packed).error(), "larger than the limit of 256 MiB");
}

#[test]
fn a_read_can_be_cancelled() {
    let (files, meter) = (file("a.csv", "a\n1\n"), Meter::default());
    let inference = files.source.infer(Extent::Sample, &meter).unwrap();
    meter.cancelled.store(true, std::sync::atomic::Ordering::Relaxed);
    assert!(files.source.read(&inference, &meter).next().unwrap().is_err());
}

#[test]
fn namespaces_have_a_limit() {
    let declarations: String = (0..=limits::NAMESPACES).map(|number| format!(" xmlns:p{number}='u'")).collect();
    assert_has(&file("a.xml", format!("<a{declarations}/>")).error(), "limit of 1000");
}

#[test]
fn unpacking_has_a_limit() {
    let line = format!("1{}1\n", " ".repeat(1 << 16));
    let packed = zstd::encode_all(line.repeat(256).as_bytes(), 1).unwrap().repeat(80);
    assert_has(&file("a.jsonl.zst", packed).error(), "unpacks beyond the limit of 1 GiB");
}
