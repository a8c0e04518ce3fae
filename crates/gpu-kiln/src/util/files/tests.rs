use super::*;

#[test]
fn removing_a_link_to_a_folder_leaves_the_folder() {
    let root = tempfile::tempdir().unwrap();
    let (original, linked) = (root.path().join("original"), root.path().join("link"));
    write_atomic(&original.join("file"), b"kept").unwrap();
    link(&original, &linked).unwrap();
    assert!(linked.is_symlink() && holds(&linked.join("file"), b"kept"));
    remove(&linked).unwrap();
    assert_eq!(walk(root.path(), &|_| true), [original.join("file")]);
}

#[test]
#[cfg(windows)]
fn a_held_file_is_replaced_once_it_is_free_and_named_if_it_never_is() {
    use std::os::windows::fs::OpenOptionsExt;
    let root = tempfile::tempdir().unwrap();
    let path = root.path().join("file");
    write_atomic(&path, b"old").unwrap();
    let hold = || {
        std::fs::File::options()
            .read(true)
            .share_mode(0)
            .open(&path)
            .unwrap()
    };

    let held = hold();
    let refused = write_atomic(&path, b"new").unwrap_err();
    assert!(
        refused.to_string().contains("a program has it open"),
        "{refused}"
    );
    assert_eq!(
        remove(&path).unwrap_err().kind(),
        io::ErrorKind::ResourceBusy
    );
    assert_eq!(list(root.path()).len(), 1);

    let (other, mut held) = (root.path().join("other"), Some(held));
    write_atomic(&other, b"new").unwrap();
    let let_go = |_| drop(held.take());
    (System::CURRENT.retry(let_go, || std::fs::rename(&other, &path))).unwrap();
    assert!(held.is_none() && holds(&path, b"new"));
}
