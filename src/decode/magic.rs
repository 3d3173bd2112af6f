//! Kinds of file that are not read, by their first bytes, and how to convert each.

/// No signature is longer.
pub const SIGNATURE_BYTES: usize = 16;

struct Format {
    signature: &'static [u8],
    /// Completes "the file holds …".
    advice: &'static str,
}

const fn format(signature: &'static [u8], advice: &'static str) -> Format {
    Format { signature, advice }
}

const FORMATS: &[Format] = &[
    format(
        b"PAR1",
        "Parquet: convert it with `duckdb -c \"COPY (FROM 'FILE') TO 'log.json'\"`",
    ),
    format(b"Obj\x01", "Avro: convert it with `avro-tools tojson FILE`"),
    format(
        b"LPKSHHRH",
        "a binary journal: convert it with `journalctl --file FILE -o short-iso-precise`",
    ),
    format(
        b"PK\x03\x04",
        "an Excel workbook or a zip archive: save the sheet as CSV, or unpack it with `unzip FILE`",
    ),
    format(
        b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
        "an Office document: save it as CSV or as plain text",
    ),
    format(b"%PDF-", "a PDF: convert it with `pdftotext -layout FILE`"),
    format(
        b"SQLite format 3\0",
        "an SQLite database: export its table with `sqlite3 -json FILE 'SELECT * FROM TABLE'`",
    ),
    format(
        b"\x04\x22\x4d\x18",
        "lz4 data: unpack it with `lz4 -dc FILE`",
    ),
    format(
        b"7z\xbc\xaf\x27\x1c",
        "a 7z archive: unpack it with `7z x FILE`",
    ),
    format(
        b"Rar!\x1a\x07",
        "a RAR archive: unpack it with `unrar x FILE`",
    ),
    format(
        b"\xff\x06\0\0sNaPpY",
        "Snappy data: unpack it with `snzip -dc FILE`",
    ),
    // These get here only from an input that does not unpack them.
    format(b"\x1f\x8b\x08", "gzip data: unpack it with `gzip -dc FILE`"),
    format(b"\xfd7zXZ\0", "xz data: unpack it with `xz -dc FILE`"),
    format(
        b"\x28\xb5\x2f\xfd",
        "zstd data: unpack it with `zstd -dc FILE`",
    ),
    format(b"BZh9", "bzip2 data: unpack it with `bzip2 -dc FILE`"),
    format(
        b"---\ninsertId: ",
        "Cloud Logging's YAML: export it again with `gcloud logging read --format=json`",
    ),
];

/// What a file that starts with these bytes holds, if that cannot be read.
pub fn unsupported(head: &[u8]) -> Option<&'static str> {
    let found = FORMATS
        .iter()
        .find(|format| head.starts_with(format.signature))?;
    Some(found.advice)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_signature_fits_and_hides_no_other() {
        for format in FORMATS {
            assert!(format.signature.len() <= SIGNATURE_BYTES);
            assert_eq!(unsupported(format.signature), Some(format.advice));
        }
        assert_eq!(unsupported(b"I0102 08:52:06.6"), None);
    }
}
