//! Reversing and validating XSD and JSON Schema.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::{Value, json};
use tempfile::TempDir;
use weft_formats::{
    read::{Extent, Meter, Source, SourceFile},
    schema::{self, Validator},
    write::Target,
};
use weft_model::{
    Structure,
    structure::{Node, Role},
};

use crate::write::{Written, rows, target, try_write, write};

/// A folder with these files, and the path of the first.
fn files(files: &[(&str, String)]) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    let first = folder.path().join(files[0].0);
    (folder, first)
}

fn xsd(attributes: &str, body: &str) -> String {
    format!(r#"<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" {attributes}>{body}</xs:schema>"#)
}

/// `!` is required, `*` a list, `?` nillable, `|` an alternative, `~` mixed and `+` open.
fn sketch(structure: &Structure, node: &Node, depth: usize) -> String {
    let marks = [node.required, node.list, node.nillable, node.choice.is_some(), node.mixed, node.open];
    let marks: String = "!*?|~+".chars().zip(marks).filter_map(|(mark, is_set)| is_set.then_some(mark)).collect();
    let name = format!("{}{}{marks}", if node.role == Role::Attribute { "@" } else { "" }, node.name);
    match structure.children_of(node) {
        [] => format!("{name}:{}", node.kind.word()),
        _ if depth == 0 => format!("{name}(…)"),
        all => format!("{name}({})", all.iter().map(|n| sketch(structure, n, depth - 1)).collect::<Vec<_>>().join(" ")),
    }
}

fn reversed(path: &Path, depth: usize) -> String {
    let structure = schema::reverse(path, None).unwrap();
    sketch(&structure, &structure.root, depth)
}

/// Writes the row as a document of the schema, and checks that it is valid.
fn valid_document(path: &Path, row: Value) -> String {
    let structure = Some(Arc::new(schema::reverse(path, None).unwrap()));
    let written = write(&Target { structure, ..target("a.xml", json!({"document": true})) }, &rows(json!([row])));
    assert_eq!((&written.notes[..], &written.refusals[..]), (&[][..], &[][..]));
    Validator::open(path)
        .unwrap()
        .validate(written.text())
        .unwrap_or_else(|problem| panic!("{problem}\n{}", written.text()));
    crate::write_xml::body(written.text()).to_owned()
}

#[test]
fn xsd_content_models_become_nodes() {
    let body = r#"
        <xs:element name="r"><xs:complexType>
          <xs:sequence>
            <xs:element name="id" type="xs:long"/>
            <xs:element name="plant"><xs:simpleType>
              <xs:restriction base="xs:int"><xs:pattern value="\d{4}"/></xs:restriction>
            </xs:simpleType></xs:element>
            <xs:choice><xs:element name="day" type="xs:date"/><xs:element name="at" type="xs:dateTime"/></xs:choice>
            <xs:group ref="g" minOccurs="0" maxOccurs="unbounded"/>
            <xs:element name="note"><xs:complexType mixed="true">
              <xs:sequence><xs:any processContents="lax"/></xs:sequence>
            </xs:complexType></xs:element>
            <xs:element name="gone" type="xs:string" minOccurs="0" maxOccurs="0"/>
          </xs:sequence>
          <xs:attributeGroup ref="a"/>
        </xs:complexType></xs:element>
        <xs:group name="g"><xs:sequence><xs:element name="net" type="amount" nillable="true"/></xs:sequence></xs:group>
        <xs:attributeGroup name="a"><xs:attribute name="ok" type="xs:boolean" use="required"/></xs:attributeGroup>
        <xs:complexType name="amount"><xs:simpleContent>
          <xs:extension base="xs:decimal"><xs:attribute name="currency"/></xs:extension>
        </xs:simpleContent></xs:complexType>"#;
    let (_folder, path) = files(&[("a.xsd", xsd("", body))]);
    assert_eq!(
        reversed(&path, 2),
        "r!(@ok!:boolean id!:integer plant!:text day|:date at|:timestamp net*?(@currency:text #text:decimal) note!~+:object)"
    );
}

#[test]
fn xsd_recursion_goes_through_definitions() {
    let body = r#"<xs:element name="part"><xs:complexType><xs:sequence>
        <xs:element ref="part" minOccurs="0" maxOccurs="9"/></xs:sequence></xs:complexType></xs:element>"#;
    let (_folder, path) = files(&[("a.xsd", xsd("", body))]);
    assert_eq!(reversed(&path, 3), "part!(part*(part*(part*(…))))");
}

#[test]
fn substitution_groups_and_derived_types_are_written_validly() {
    let body = r#"
        <xs:element name="remark" type="xs:string" abstract="true"/>
        <xs:element name="gift" substitutionGroup="t:remark"/>
        <xs:element name="rush" substitutionGroup="t:remark"/>
        <xs:element name="order"><xs:complexType><xs:sequence>
          <xs:element name="to" type="t:Address"/><xs:element ref="t:remark"/>
        </xs:sequence></xs:complexType></xs:element>
        <xs:complexType name="Address"><xs:sequence><xs:element name="city" type="xs:string"/></xs:sequence></xs:complexType>
        <xs:complexType name="US"><xs:complexContent><xs:extension base="t:Address">
          <xs:sequence><xs:element name="zip" type="xs:string"/></xs:sequence>
        </xs:extension></xs:complexContent></xs:complexType>"#;
    let (_folder, path) = files(&[("a.xsd", xsd(r#"targetNamespace="urn:t" xmlns:t="urn:t""#, body))]);
    assert_eq!(schema::roots(&path).unwrap(), ["order", "gift", "rush"]);
    assert_eq!(reversed(&path, 2), "order!(to!(@type:text city!:text zip:text) gift|:text rush|:text)");
    let document = valid_document(&path, json!({"rush": "now", "to": {"zip": "1", "city": "X", "@xsi:type": "p:US"}}));
    assert!(document.ends_with(r#"<to xsi:type="t:US"><city>X</city><zip>1</zip></to><t:rush>now</t:rush></t:order>"#));
}

#[test]
fn nil_absence_and_repeating_groups_are_written_validly() {
    let body = r#"<xs:element name="r"><xs:complexType><xs:sequence>
        <xs:element name="nil" type="xs:int" nillable="true"/>
        <xs:element name="empty" type="xs:string"/>
        <xs:element name="absent" type="xs:int" minOccurs="0"/>
        <xs:element name="big" type="xs:decimal"/>
        <xs:sequence maxOccurs="unbounded"><xs:element name="k" type="xs:string"/><xs:element name="v" type="xs:long"/></xs:sequence>
        </xs:sequence></xs:complexType></xs:element>"#;
    let (_folder, path) = files(&[("a.xsd", xsd(r#"targetNamespace="urn:t" elementFormDefault="qualified""#, body))]);
    let row = json!({"v": [5000000000_i64, 2], "k": ["a", "b"], "absent": null, "empty": "", "nil": null, "big": 1e21});
    let content =
        r#"<nil xsi:nil="true"/><empty/><big>1000000000000000000000</big><k>a</k><v>5000000000</v><k>b</k><v>2</v>"#;
    assert!(valid_document(&path, row).ends_with(&format!("{content}</r>")));
}

#[test]
fn xsd_files_are_found_beside_each_other() {
    let main = r#"
        <xs:import namespace="urn:o" schemaLocation="https://example.invalid/v2/lib/other.xsd"/>
        <xs:import namespace="http://www.w3.org/XML/1998/namespace" schemaLocation="https://example.invalid/xml.xsd"/>
        <xs:redefine schemaLocation="lib/base%20types.xsd"><xs:complexType name="T"><xs:complexContent>
          <xs:extension base="T"><xs:sequence><xs:element ref="o:b"/></xs:sequence><xs:attribute ref="xml:lang"/></xs:extension>
        </xs:complexContent></xs:complexType></xs:redefine>
        <xs:element name="r" type="T"/>"#;
    let base =
        r#"<xs:complexType name="T"><xs:sequence><xs:element name="a" type="xs:int"/></xs:sequence></xs:complexType>"#;
    let (folder, path) = files(&[
        ("a.xsd", xsd(r#"targetNamespace="urn:t" xmlns="urn:t" xmlns:o="urn:o" elementFormDefault="qualified""#, main)),
        ("lib/base types.xsd", xsd(r#"elementFormDefault="qualified""#, base)),
        ("lib/other.xsd", xsd(r#"targetNamespace="urn:o""#, r#"<xs:element name="b" type="xs:string"/>"#)),
    ]);
    assert_eq!(schema::files_of(&path).unwrap().len(), 3);
    assert_eq!(
        valid_document(&path, json!({"b": "x", "a": 1, "@xml:lang": "en"})),
        r#"<r xmlns="urn:t" xmlns:o="urn:o" xml:lang="en"><a>1</a><o:b>x</o:b></r>"#
    );

    std::fs::remove_file(folder.path().join("lib/other.xsd")).unwrap();
    for problem in [schema::reverse(&path, None).err(), Validator::open(&path).err()] {
        assert!(problem.unwrap().to_string().contains("Save that file as `other.xsd`"));
    }
}

#[test]
fn broken_schemas_say_why() {
    let problem = |name, content: String| schema::reverse(&files(&[(name, content)]).1, None).unwrap_err().to_string();
    assert!(problem("a.xsd", "<a>\n<b></a>".into()).contains("line 2"));
    assert!(problem("a.xsd", xsd("", r#"<xs:element name="r" type="Missing"/>"#)).contains("`Missing`"));
    let circle = r#"<xs:element name="r" type="T"/><xs:simpleType name="T"><xs:restriction base="T"/></xs:simpleType>"#;
    assert!(problem("a.xsd", xsd("", circle)).contains("defined by itself"));
    assert!(
        problem("a.json", json!({"$ref": "#/$defs/nope"}).to_string()).contains("`#/$defs/nope`, which does not exist")
    );
    assert!(problem("a.json", json!({"$ref": "https://example.invalid/b.json"}).to_string()).contains("not beside it"));
}

#[test]
fn an_invalid_xml_document_gets_its_path_and_cause() {
    let body = r#"<xs:element name="r"><xs:complexType><xs:sequence>
        <xs:element name="n" type="xs:int" maxOccurs="9"/></xs:sequence></xs:complexType></xs:element>"#;
    let (_folder, path) = files(&[("a.xsd", xsd("", body))]);
    let validator = Validator::open(&path).unwrap();
    let validate = |document| std::thread::scope(|scope| scope.spawn(|| validator.validate(document)).join().unwrap());
    validate("<?xml version='1.0' encoding='windows-1252'?><r><n>1</n><!-- € --></r>").unwrap();
    validate("<?xml version='1.0' encoding='UTF-16'?><r><n>1</n></r>").unwrap();
    let cause = validate("<r><n>1</n><n>two</n></r>").unwrap_err().cause.clone();
    assert!(cause.contains("at /r/n") && cause.contains("two"), "{cause}");
    assert!(validate("<other/>").is_err());
    assert!(validate("<r><n>1</n>").unwrap_err().cause.contains("not well-formed"));
}

#[test]
fn json_schema_keywords_become_nodes() {
    let schema = json!({
        "type": "object",
        "additionalProperties": false,
        "required": ["id"],
        "properties": {
            "id": {"type": "integer"},
            "day": {"type": ["string", "null"], "format": "date"},
            "enum": {"enum": [1, 2.5]},
            "either": {"oneOf": [{"type": "string"}, {"type": "integer"}]},
            "byId": {"type": "object", "additionalProperties": {"type": "number"}},
            "grid": {"type": "array", "items": {"type": "array", "items": {"type": "number"}}},
            "both": {"allOf": [{"$ref": "#/$defs/a b"}, {"properties": {"y": {"const": true}}, "required": ["y"]}]},
            "maybe": {"anyOf": [{"$ref": "#thing"}, {"type": "null"}]},
            "children": {"type": "array", "items": {"$ref": "#"}},
        },
        "$defs": {"a b": {"$anchor": "thing", "properties": {"x": {"type": "string"}}, "required": ["x"]}},
    });
    let (_folder, path) = files(&[("tree.schema.json", schema.to_string())]);
    let simple = "id!:integer day?:date enum:decimal either:json byId:json";
    assert_eq!(reversed(&path, 1), format!("tree({simple} grid*(…) both+(…) maybe?+(…) children*(…))"));
    let deeper = reversed(&path, 2);
    assert!(
        deeper.contains("grid*(item:decimal) both+(x!:text y!:boolean) maybe?+(x!:text) children*(id!"),
        "{deeper}"
    );
    assert_eq!(schema::roots(&path).unwrap(), ["tree", "a b"]);
    Validator::open(&path).unwrap().validate(r#"{"id":1,"maybe":{"x":""},"children":[{"id":2}]}"#).unwrap();
}

#[test]
fn json_references_are_found_beside_their_file_whatever_its_id() {
    for (draft, id) in
        [("http://json-schema.org/draft-04/schema#", "id"), ("https://json-schema.org/draft/2020-12/schema", "$id")]
    {
        let main = json!({"$schema": draft, id: "https://example.invalid/x/main", "items": {"$ref": "lib/line.json"}});
        let line = json!({id: "lib/line.json", "properties": {"qty": {"$ref": "qty.json#/definitions/n"}}});
        let qty = json!({id: "urn:qty", "definitions": {"n": {"type": "integer", "minimum": 1}}});
        let all = [("main.json", main), ("lib/line.json", line), ("lib/qty.json", qty)];
        let (_folder, path) = files(&all.map(|(name, schema)| (name, schema.to_string())));
        assert!(schema::is_schema(&path));
        assert_eq!(schema::files_of(&path).unwrap().len(), 3);
        assert_eq!(reversed(&path, 1), "main*+(qty:integer)");
        let problem = Validator::open(&path).unwrap().validate(r#"[{"qty":1},{"qty":0},{"qty":"x"}]"#).unwrap_err();
        assert_eq!(problem.cause, "the document is not valid at /1/qty: 0 is less than the minimum of 1 (and 1 more)");
    }
}

#[test]
fn samples_and_structures_are_not_schemas() {
    let feature = json!({"type": "Feature", "properties": {"a": {}}});
    for content in [feature, json!([1]), serde_json::to_value(Structure::new(Node::default())).unwrap()] {
        assert!(!schema::is_schema(&files(&[("a.json", content.to_string())]).1), "{content}");
    }
}

/// Each instance is read into rows by its schema's structure, and written from them.
#[test]
#[ignore = "needs ../shared/samples"]
fn public_instances_are_still_valid_after_passing_through_rows() {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/samples");
    let cases = [
        ("xsd/w3c-po", "po.xsd", "purchaseOrder"),
        ("xsd/w3c-ipo1", "ipo.xsd", "purchaseOrder"),
        ("xsd/camt.053", "camt.053.001.02.xsd", "Document"),
        ("xsd/ubl-2.1", "maindoc/UBL-Invoice-2.1.xsd", "Invoice"),
        ("xsd/ubl-2.1", "maindoc/UBL-Order-2.1.xsd", "Order"),
        ("json/schemas/json-feed", "feed-1.schema.json", "feed-1"),
        ("json/schemas/github-push", "event.schema.json", "event"),
    ];
    for (folder, file, root) in cases {
        let path = samples.join(folder).join(file);
        let (structure, validator) = (Arc::new(schema::reverse(&path, None).unwrap()), Validator::open(&path).unwrap());
        assert_eq!(structure.root.name, root);
        let instances = samples.join(folder).join("instances").read_dir().unwrap().map(|entry| entry.unwrap().path());
        let is_valid = |path: &PathBuf| validator.validate(&std::fs::read_to_string(path).unwrap()).is_ok();
        let instances: Vec<_> = instances.filter(is_valid).collect();
        assert!(!instances.is_empty(), "{file}");
        for path in instances {
            let name = path.display().to_string();
            let written = through_rows(SourceFile::local(path, name.clone()), &structure);
            assert_eq!(written.refusals, [], "{name}");
            assert_eq!(validator.validate(written.text()), Ok(()), "{name}: {:?}", written.notes);
        }
    }
}

fn through_rows(file: SourceFile, structure: &Arc<Structure>) -> Written {
    let (name, structure, meter) = (file.name.clone(), Some(structure.clone()), Meter::default());
    let source = Source { files: vec![file], structure: structure.clone(), ..Source::default() };
    let chunks = source.read(&source.infer(Extent::Whole, &meter).unwrap(), &meter).map(Result::unwrap);
    let batches: Vec<_> = chunks
        .inspect(|chunk| assert!(chunk.rejects.is_empty(), "{:?}", chunk.rejects))
        .map(|chunk| chunk.rows)
        .collect();
    let target = Target { structure, ..target(&name, json!({})) };
    try_write(&target, None, &batches).unwrap()
}

#[test]
fn validation_reads_no_external_entity() {
    let schema = xsd("", r#"<xs:element name="n" type="xs:int"/>"#);
    let (folder, path) = files(&[("a.xsd", schema), ("number.txt", "7".into())]);
    let document =
        format!("<!DOCTYPE n [<!ENTITY e SYSTEM '{}'>]><n>&e;</n>", folder.path().join("number.txt").display());
    assert!(Validator::open(&path).unwrap().validate(&document).is_err());
}
