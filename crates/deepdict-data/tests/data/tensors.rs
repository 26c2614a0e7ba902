//! `.safetensors` files, against the format's own library.

use crate::*;
use deepdict_data::{
    Matrix, Part, RowWriter, open, read_matrix, read_mean, write_dictionary, write_matrix,
};
use safetensors::{Dtype, SafeTensors, tensor::TensorView};

/// A file of tensors that each have one row of two values.
pub fn file(tensors: &[(&str, Dtype, &[u8])]) -> Vec<u8> {
    let views = tensors
        .iter()
        .map(|&(name, dtype, bytes)| (name, TensorView::new(dtype, vec![1, 2], bytes).unwrap()));
    safetensors::serialize(views, None).unwrap()
}

#[test]
fn shards_of_every_width_are_joined() {
    let folder = Folder::new();
    // Each holds 1.5 and -2.
    folder.put("train-1.safetensors", file(&[("any", Dtype::F16, &[0, 0x3e, 0, 0xc0])]));
    folder.put("train-2.safetensors", file(&[("any", Dtype::BF16, &[0xc0, 0x3f, 0, 0xc0])]));
    let singles = [1.5f32, -2.0].map(f32::to_le_bytes).concat();
    let two = file(&[("tokens", Dtype::I64, &[7; 16]), ("x", Dtype::F32, &singles)]);
    folder.put("train-10.safetensors", two);
    folder.put("test-1.safetensors", file(&[("x", Dtype::U8, &[3, 4])]));
    for memory in [0, 99] {
        let data = Reader::default().stream(folder.path(), memory, &mut Silent).unwrap();
        assert_eq!(values(&data), [1.5, -2.0].repeat(3));
        assert_eq!(passed_over(&data, Reason::OtherArray), ["tokens"]);
    }
    assert_eq!(values(&open(folder.path(), Part::Test).unwrap()), [3.0, 4.0]);
}

#[test]
fn unclear_and_damaged_files_are_refused() {
    let (folder, one) = (Folder::new(), file(&[("x", Dtype::U8, &[3, 4])]));
    let two = file(&[("p", Dtype::U8, &[3, 4]), ("q", Dtype::U8, &[3, 4])]);
    for (bytes, cause) in [(&two[..], "\"p\", \"q\""), (&one[..one.len() - 1], "promises 2 bytes")]
    {
        assert_refused(read_matrix::<f32>(folder.put("part-1.safetensors", bytes)), &[cause]);
    }
    folder.put("part-1.safetensors", &one);
    folder.put("atoms.safetensors", &one);
    assert_refused(open(folder.path(), Part::Train), &["atoms.safetensors", "part-1.safetensors"]);
}

#[test]
fn written_matrices_follow_the_format() {
    let (folder, matrix) =
        (Folder::new(), Matrix::from_rows(&[[0.5f32, -3.0], [0.0, 7.0]]).unwrap());
    let [whole, streamed] = ["a.safetensors", "b.safetensors"].map(|name| folder.path().join(name));
    write_matrix(&whole, &matrix).unwrap();
    let mut writer = RowWriter::dense(&streamed, 2).unwrap();
    (0..2).for_each(|row| writer.push(matrix.view().slice(row..row + 1)).unwrap());
    writer.finish().unwrap();
    let bytes = std::fs::read(&whole).unwrap();
    let tensor = SafeTensors::deserialize(&bytes).unwrap().tensor("x").unwrap();
    assert_eq!((tensor.dtype(), tensor.shape()), (Dtype::F32, &[2, 2][..]));
    assert_eq!(tensor.data(), [0.5f32, -3.0, 0.0, 7.0].map(f32::to_le_bytes).concat());
    assert_eq!(
        (std::fs::read(streamed).unwrap(), read_matrix(whole).unwrap()),
        (bytes.clone(), matrix)
    );
}

#[test]
fn a_dictionarys_mean_is_a_tensor_of_any_width_in_any_shard() {
    let (folder, atoms) = (Folder::new(), Matrix::from_rows(&[[0.5f32, -3.0]]).unwrap());
    let path = folder.path().join("d-1.safetensors");
    write_dictionary(&path, atoms.view(), Some(&[1.5, -2.0])).unwrap();
    let bytes = std::fs::read(&path).unwrap();
    let mean = SafeTensors::deserialize(&bytes).unwrap().tensor("mean").unwrap();
    assert_eq!(
        (mean.shape(), mean.data()),
        (&[2][..], &[1.5f32, -2.0].map(f32::to_le_bytes).concat()[..])
    );
    assert_eq!(read_matrix(&path).unwrap(), atoms);

    let with_mean = |mean| file(&[("any", Dtype::U8, &[3, 4]), ("mean", Dtype::BF16, mean)]);
    folder.put("d-2.safetensors", with_mean(&[0xc0, 0x3f, 0, 0xc0]));
    assert_eq!(values(&open(folder.path(), Part::Train).unwrap()), [0.5, -3.0, 3.0, 4.0]);
    assert_eq!(read_mean(folder.path(), 2).unwrap(), Some(vec![1.5, -2.0]));
    assert_refused(read_mean(&path, 3), &["2 values"]);
    folder.put("d-3.safetensors", with_mean(&[0; 4]));
    assert_refused(read_mean(folder.path(), 2), &["d-3.safetensors", "differs"]);
    assert_refused(read_mean(folder.put("nan.safetensors", with_mean(&[0xff; 4])), 2), &["NaN"]);
}
