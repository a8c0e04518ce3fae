//! A page in headless Chromium, driven through the DevTools protocol.

use super::chromium::{CANVAS_FLAGS, command};
use super::wait_until;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

pub struct Page {
    browser: Child,
    replies: BufReader<ChildStdout>,
    session: Value,
    last_id: u64,
    _profile: tempfile::TempDir,
}

impl Page {
    /// `prelude` runs before the page's own scripts.
    pub fn open(url: &str, prelude: &str) -> Self {
        let profile = tempfile::tempdir().unwrap();
        let chromium = command(profile.path(), CANVAS_FLAGS);
        // The protocol's pipes are the descriptors 3 and 4.
        let mut shell = Command::new("sh");
        shell.args([
            "-c",
            "exec \"$0\" \"$@\" 3<&0 4>&1 </dev/null >/dev/null 2>&1",
        ]);
        shell.arg(chromium.get_program()).args(chromium.get_args());
        let shell = shell.args(["--remote-debugging-pipe", "--window-size=800,600"]);
        let mut browser = shell
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(browser.stdout.take().unwrap());
        let mut page = Self {
            browser,
            replies,
            session: Value::Null,
            last_id: 0,
            _profile: profile,
        };
        let target =
            page.call("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        page.session = page.call(
            "Target.attachToTarget",
            json!({ "targetId": target, "flatten": true }),
        )["sessionId"]
            .take();
        page.call("Page.enable", json!({}));
        page.call(
            "Page.addScriptToEvaluateOnNewDocument",
            json!({ "source": prelude }),
        );
        page.call("Page.navigate", json!({ "url": url }));
        page
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut request = json!({ "id": self.last_id, "method": method, "params": params });
        if !self.session.is_null() {
            request["sessionId"] = self.session.clone();
        }
        write!(self.browser.stdin.as_ref().unwrap(), "{request}\0").unwrap();
        loop {
            let mut reply = Vec::new();
            self.replies.read_until(0, &mut reply).unwrap();
            assert_eq!(reply.pop(), Some(0), "Chromium has ended");
            let mut reply: Value = serde_json::from_slice(&reply).unwrap();
            if reply["id"] == self.last_id {
                return reply["result"].take();
            }
        }
    }

    /// The value of a JavaScript expression, or null if it throws.
    pub fn value(&mut self, expression: &str) -> Value {
        let params =
            json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        let mut result = self.call("Runtime.evaluate", params);
        if result["exceptionDetails"].is_null() {
            result["result"]["value"].take()
        } else {
            Value::Null
        }
    }

    /// The text that an element shows.
    pub fn text(&mut self, id: &str) -> String {
        let text = self.value(&format!(
            "(it => it.hidden ? '' : it.textContent)(document.getElementById('{id}'))"
        ));
        text.as_str().unwrap_or_default().to_owned()
    }

    #[track_caller]
    pub fn until(&mut self, id: &str, part: &str) -> String {
        wait_until(&format!("#{id} has `{part}`"), || {
            let (text, message) = (self.text(id), self.text("message"));
            assert!(!message.contains("the browser refused"), "{message}");
            text.contains(part)
        });
        self.text(id)
    }

    /// Clicks an element with the mouse, at these shares of its width and height.
    pub fn click(&mut self, id: &str, [x, y]: [f64; 2]) {
        let place = self.value(&format!(
            "(it => [it.left + it.width * {x}, it.top + it.height * {y}])(document.getElementById('{id}').getBoundingClientRect())"
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({ "type": kind, "x": place[0], "y": place[1], "button": "left", "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", event);
        }
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        // Chromium ends when its pipe closes.
        drop(self.browser.stdin.take());
        let _ = self.browser.wait();
    }
}
