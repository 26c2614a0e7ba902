use deepdict_core::files::Draft;
use std::io::Write;

#[test]
fn a_draft_replaces_its_target_only_when_committed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    std::fs::write(&path, "old").unwrap();
    for (commits, expected) in [(false, "old"), (true, "new")] {
        let draft = Draft::new(&path).unwrap();
        draft.file().write_all(b"new").unwrap();
        if commits {
            draft.commit().unwrap()
        } else {
            drop(draft)
        }
        assert_eq!(std::fs::read_to_string(&path).unwrap(), expected);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
