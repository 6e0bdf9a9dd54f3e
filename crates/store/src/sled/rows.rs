//! Rows as bytes, in the journal and in blocks. This is part of the format.
//!
//! A row is its key and then its value, each after its length in four little-endian bytes.

/// The mark of a removed row, which stands in place of the value's length.
const REMOVED: u32 = u32::MAX;

pub type Row<'a> = (&'a [u8], Option<&'a [u8]>);

pub fn write(out: &mut Vec<u8>, (key, value): Row<'_>) {
    out.extend_from_slice(&(key.len() as u32).to_le_bytes());
    out.extend_from_slice(key);
    let length = value.map_or(REMOVED, |value| value.len() as u32);
    out.extend_from_slice(&length.to_le_bytes());
    out.extend_from_slice(value.unwrap_or_default());
}

/// Takes the first row off `bytes`. Returns `None` if the row is not whole.
pub fn take<'a>(bytes: &mut &'a [u8]) -> Option<Row<'a>> {
    let length = take_number(bytes)?;
    let key = bytes.split_off(..length as usize)?;
    match take_number(bytes)? {
        REMOVED => Some((key, None)),
        length => Some((key, Some(bytes.split_off(..length as usize)?))),
    }
}

pub fn take_number(bytes: &mut &[u8]) -> Option<u32> {
    let (number, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(u32::from_le_bytes(*number))
}
