//! Whole arrays of numbers as NumPy's `.npy`, in C order.

use super::npy::{DataType, read_header, scalar};

const ORDER: char = if cfg!(target_endian = "big") {
    '>'
} else {
    '<'
};
const MAGIC: &[u8] = b"\x93NUMPY";

/// The bytes of `values` are in this machine's order, and their `kind` is as NumPy names it, such as `f4`.
pub fn encode(kind: &str, shape: &[usize], values: &[u8]) -> Vec<u8> {
    with_header(&format!("'{ORDER}{kind}'"), shape, values)
}

/// Like [`encode`], for `count` packed records of `fields`, each with a name and a kind.
pub fn encode_records(fields: &[(&str, &str)], count: usize, records: &[u8]) -> Vec<u8> {
    let fields = String::from_iter(
        fields
            .iter()
            .map(|(name, kind)| format!("('{name}', '{ORDER}{kind}'),")),
    );
    with_header(&format!("[{fields}]"), &[count], records)
}

fn with_header(data_type: &str, shape: &[usize], values: &[u8]) -> Vec<u8> {
    let shape = String::from_iter(shape.iter().map(|length| format!("{length},")));
    let header = format!("{{'descr': {data_type}, 'fortran_order': False, 'shape': ({shape})}}");
    // The values start at a multiple of 64 bytes.
    let width = (header.len() + 11).next_multiple_of(64) - 11;
    let header = format!("{header:width$}\n");
    [
        MAGIC,
        &[1, 0],
        &(header.len() as u16).to_le_bytes(),
        header.as_bytes(),
        values,
    ]
    .concat()
}

/// The shape and the values of an array of any type of number, or why it is none.
pub fn decode(file: &[u8]) -> Result<(Vec<usize>, Vec<f32>), &'static str> {
    let (header, offset) = read_header(file)
        .filter(|_| file.starts_with(MAGIC))
        .ok_or("it is not a .npy file")?;
    let DataType::Plain(kind) = &header.descr else {
        return Err("it has named fields");
    };
    let (kind, is_big_endian) =
        scalar(kind).map_err(|_| "its values are not integers, float32 or float64")?;
    if header.fortran_order && header.shape.len() > 1 {
        return Err("it is in Fortran order; write it in C order");
    }
    let values = &file[offset as usize..];
    let size = header
        .shape
        .iter()
        .try_fold(kind.size() as u64, |size, &length| size.checked_mul(length));
    if size != Some(values.len() as u64) {
        return Err("its length does not match its shape");
    }
    let values = values
        .chunks_exact(kind.size())
        .map(|bytes| kind.read(bytes, is_big_endian) as f32);
    Ok((
        header.shape.iter().map(|&length| length as usize).collect(),
        values.collect(),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_array_comes_back_and_no_damage_panics() {
        let file = encode(
            "i8",
            &[2, 3],
            bytemuck::cast_slice(&[1_i64, 2, 3, -1, 5, 6]),
        );
        assert_eq!(
            decode(&file),
            Ok((vec![2, 3], vec![1.0, 2.0, 3.0, -1.0, 5.0, 6.0]))
        );
        assert_eq!(file.len(), 128 + 48);
        for position in 0..file.len() {
            assert!(decode(&file[..position]).is_err());
            for byte in [0, b'9', b'\'', 0xff] {
                let mut damaged = file.clone();
                damaged[position] = byte;
                assert!(
                    decode(&damaged).is_err()
                        || decode(&damaged).is_ok_and(|array| array.1.len() == 6)
                );
            }
        }
    }
}
