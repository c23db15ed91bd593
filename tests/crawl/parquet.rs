//! Parquet has what JSON Lines has.

use std::fs::File;

use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::RowAccessor;

use crate::support::{Crawl, Site, html, paths, prose, redirect, reply};

/// Reads `rows.parquet` with both libraries, and compares every value with `rows.jsonl`.
const COMPARE: &str = r#"
import datetime, json, duckdb, pyarrow.parquet

expected = [json.loads(line) for line in open("rows.jsonl")]
for row in expected:
    for name in ["fetched_at", "changed_at"]:
        row[name] = datetime.datetime.fromisoformat(row[name])
    for name in ["detected_language", "language_confidence"]:
        row[name] = row["fields"].get(name)
    for name in ["markdown", "outline"]:
        row.setdefault(name, None)
for table in [pyarrow.parquet.read_table("rows.parquet"), duckdb.sql("from 'rows.parquet'").to_arrow_table()]:
    rows = [row | {"fields": json.loads(row["fields"])} for row in table.to_pylist()]
    assert rows == expected, (rows, expected)
query = "select fields->>'language', outline[2].text, typeof(fetched_at) from 'rows.parquet' where 'noai' in directives"
print(duckdb.sql(query).fetchall())
"#;

#[test]
#[ignore = "needs pyarrow and DuckDB"]
fn pyarrow_and_duckdb_read_the_same_rows() {
    let site = Site::linking_to(&["/guide", "/moved", "/silent", "/missing"]);
    let guide = "<html lang=fr><meta charset=utf-8><meta name=robots content=noai,noarchive><h1>Marées</h1>\
        <p>The harbour dries out twice a day, so plan to arrive near high water, and keep clear of the ferry.\
        <h2 id=neaps>Neaps</h2><p>Small.";
    site.put("/guide", html(guide))
        .put("/moved", redirect(301, "/guide"))
        .put("/silent", Vec::new())
        .put("/missing", reply(404, &[], "no"));
    let crawl = Crawl::new();
    crawl.run(&["--retries", "0", &site.url("/")]);
    for (flags, found) in [
        (
            &["--markdown"][..],
            "[('fr', 'Neaps', 'TIMESTAMP WITH TIME ZONE')]",
        ),
        (&[], "[('fr', None, 'TIMESTAMP WITH TIME ZONE')]"),
        (&["--include", "nothing"], "[]"),
    ] {
        for out in ["rows.jsonl", "rows.parquet"] {
            let args = [&["export", "--out", out], flags].concat();
            crawl.command(&args).expect(0);
        }
        let python = crawl.spawn("python3", &["-c", COMPARE]).finish().expect(0);
        assert_eq!(python.stdout.trim(), found);
    }
}

#[test]
fn long_texts_are_compressed_in_several_row_groups() {
    let files = paths("f", 12);
    let site = Site::linking_to(&files);
    for (seed, path) in (0..).zip(&files) {
        let text = prose(seed, 100).repeat(2500);
        site.put(path, reply(200, &["Content-Type: text/plain"], text));
    }
    let crawl = Crawl::new();
    crawl.run(&["--disable", "site", &site.url("/")]);
    crawl
        .command(&["export", "--out", "rows.parquet", "--markdown"])
        .expect(0)
        .says(&["13 rows"]);

    let file = File::open(crawl.path("rows.parquet")).unwrap();
    assert!(file.metadata().unwrap().len() < 1 << 20);
    let reader = SerializedFileReader::new(file).unwrap();
    assert_eq!(reader.num_row_groups(), 2);
    let expected = crawl.rows();
    assert_eq!(reader.metadata().file_metadata().num_rows(), 13);
    for row in reader.get_row_iter(None).unwrap().map(Result::unwrap) {
        let (url, text) = (row.get_string(0).unwrap(), row.get_string(5).unwrap());
        assert!(expected[url]["text"] == **text, "{url}");
    }
}
