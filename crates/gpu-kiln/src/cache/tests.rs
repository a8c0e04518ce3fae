use super::gc::{GcPolicy, collect_garbage};
use super::{Area, Entry};
use crate::util::{Context, Event};
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::Duration;

const KEY: &str = "0123456789abcdef0123";

fn fill(context: &Context, text: &str) -> crate::util::Lock {
    let read = |dir: &Path| {
        std::fs::read_to_string(dir.join("f"))
            .ok()
            .filter(|found| found == text)
    };
    let make = |dir: &Path| Ok(std::fs::write(dir.join("f"), text).map(|()| text.to_owned())?);
    Entry::new(context, Area::Shims, KEY)
        .get_or_make(context, "a file", read, make)
        .unwrap()
        .1
}

#[test]
fn an_entry_is_replaced_only_once_its_user_is_done() {
    let dir = tempfile::tempdir().unwrap();
    let mut context = Context::new(dir.path().into(), dir.path().into());
    let (sender, waiting) = mpsc::channel();
    context.sink = Arc::new(move |event| {
        if matches!(event, Event::Slow("Waiting", _)) {
            sender.send(()).unwrap();
        }
    });
    let file = Entry::new(&context, Area::Shims, KEY).dir.join("f");
    let lease = fill(&context, "old");
    std::thread::scope(|scope| {
        scope.spawn(|| fill(&context, "new"));
        waiting.recv_timeout(Duration::from_secs(600)).unwrap();
        assert_eq!(std::fs::read_to_string(&file).unwrap(), "old");
        drop(lease);
    });
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "new");
}

#[test]
fn collection_removes_unused_entries_and_nothing_else() {
    let dir = tempfile::tempdir().unwrap();
    let context = Context::new(dir.path().into(), dir.path().into());
    let foreign = [
        "builds/release-notes/notes.txt".to_owned(),
        "shims/notes.txt".to_owned(),
        format!("objects/{KEY}/a.o"),
        format!("shims/{KEY}.txt"),
        "memos/todo.txt".to_owned(),
        format!("memos/{KEY}"),
    ];
    for name in &foreign {
        crate::util::files::write_atomic(&dir.path().join(name), b"mine").unwrap();
    }
    let everything = GcPolicy {
        max_age: Some(Duration::ZERO),
        ..GcPolicy::default()
    };
    let lease = fill(&context, "ours");
    assert_eq!(collect_garbage(&context, &everything).unwrap().len(), 0);
    drop(lease);
    assert_eq!(collect_garbage(&context, &everything).unwrap().len(), 1);
    assert!(!Entry::new(&context, Area::Shims, KEY).dir.exists());
    for name in foreign {
        assert!(dir.path().join(&name).exists(), "{name}");
    }
}
