//! The checks that need a release build or a long time.

use crate::{bundle, system, test};
use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    path::Path,
};

use anyhow::{Context, Result, ensure};

use crate::shell::{self, cargo, output, program, target_folder};

const INPUT_BYTES: u64 = 1_000_000_000;
const MEMORY_LIMIT_KIB: u64 = 256 * 1024;

pub fn run() -> Result<()> {
    let folder = target_folder().join("full");
    fs::create_dir_all(&folder)?;
    let mut install = cargo("install --locked --force --path crates/cli --target-dir");
    shell::run(install.arg(target_folder()).arg("--root").arg(&folder))?;
    for document in [JSON, XML] {
        for late_field in [false, true] {
            convert_a_gigabyte(&folder, &document, late_field)?;
        }
    }
    shell::run(&mut cargo("run --locked --package weft --no-default-features -- check projects/first-steps"))?;
    if cfg!(target_os = "linux") { use_the_installer(&folder) } else { Ok(()) }
}

/// Unpacks the .deb, and does the guide's first job in its app, and in a browser on its server.
fn use_the_installer(folder: &Path) -> Result<()> {
    system::install(&["chromium"])?;
    let deb = bundle::build(true)?.join(format!(
        "deb/Weft_{}_{}.deb",
        env!("CARGO_PKG_VERSION"),
        output(program("dpkg").arg("--print-architecture")).unwrap_or_default()
    ));
    shell::run(program("dpkg").arg("--extract").args([&deb, folder]))?;
    let mut tests = test::with_display();
    tests.env("WEFT_TEST_APP", folder.join("usr/bin/weft-app")).env("WEFT_TEST_PROGRAM", folder.join("usr/bin/weft"));
    test::linted(&mut tests).env("WEFT_TEST_BROWSER", "chromium").args(test::TEST.split(' '));
    shell::run(tests.args(["--test", "e2e", "--", "--ignored", "does_the_first_job", "the_desktop_app"]))
}

/// How to spell a large file.
struct Document {
    name: &'static str,
    start: &'static str,
    /// Takes the record's number and more fields.
    record: fn(u64, &str) -> String,
    separator: &'static str,
    coupon: &'static str,
    end: &'static str,
}

const JSON: Document = Document {
    name: "orders.json",
    start: "[",
    record: |id, more| {
        let lines = format!(r#"[{{"sku":"P{}","qty":{}}},{{"sku":"Q{}","qty":1}}]"#, id % 997, id % 9, id % 89);
        format!(r#"{{"id":{id},"customer":{{"name":"Customer {id}"}},"total":{}.25,"lines":{lines}{more}}}"#, id % 5000)
    },
    separator: ",\n",
    coupon: r#","coupon":"K9""#,
    end: "]",
};

const XML: Document = Document {
    name: "orders.xml",
    start: "<orders>",
    record: |id, more| {
        let lines = format!(r#"<line sku="P{}">{}</line><line sku="Q{}">1</line>"#, id % 997, id % 9, id % 89);
        let customer = format!("<customer><name>Customer {id}</name></customer>");
        format!("<order><id>{id}</id>{customer}<total>{}.25</total>{lines}{more}</order>", id % 5000)
    },
    separator: "\n",
    coupon: "<coupon>K9</coupon>",
    end: "</orders>",
};

impl Document {
    /// Gives the number of records.
    fn write(&self, file: &Path, late_field: bool) -> Result<u64> {
        let mut out = BufWriter::new(File::create(file)?);
        out.write_all(self.start.as_bytes())?;
        let (mut bytes, mut id) = (0, 1);
        while bytes < INPUT_BYTES {
            let record = (self.record)(id, "") + self.separator;
            out.write_all(record.as_bytes())?;
            (bytes, id) = (bytes + record.len() as u64, id + 1);
        }
        write!(out, "{}{}", (self.record)(id, if late_field { self.coupon } else { "" }), self.end)?;
        out.flush()?;
        Ok(id)
    }
}

fn convert_a_gigabyte(folder: &Path, document: &Document, late_field: bool) -> Result<()> {
    let [weft, input, parquet, usage] = ["bin/weft", document.name, "orders.parquet", "usage"].map(|n| folder.join(n));
    let records = document.write(&input, late_field)?;
    let mut timed = program("time");
    timed.args(["--format=%M %e", "--output"]).args([&usage, &weft]).arg("convert").args([&input, &parquet]);
    let converted = shell::run(&mut timed);
    fs::remove_file(&input)?;
    converted?;

    let (coupons, wanted) = if late_field { ("count(coupon)", 1) } else { ("0", 0) };
    let query = format!("select count(*) as n, sum(id) as ids, {coupons} as coupons from orders");
    let found = output(program(&weft).args(["sql", &query]).arg(&parquet)).context("the output cannot be queried")?;
    fs::remove_file(&parquet)?;
    let expected = format!("{records},{},{wanted}", records * (records + 1) / 2);
    ensure!(found.lines().last() == Some(&*expected), "the output gives {found}, and not {expected}");

    let usage = fs::read_to_string(usage)?;
    let (peak, seconds) = usage.trim().split_once(' ').context("`time` printed something else")?;
    let peak: u64 = peak.parse()?;
    eprintln!("{}, late field {late_field}: {records} records in {seconds} s and {} MiB", document.name, peak / 1024);
    ensure!(peak <= MEMORY_LIMIT_KIB, "that is more than {} MiB", MEMORY_LIMIT_KIB / 1024);
    Ok(())
}
