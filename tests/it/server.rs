//! A web server on loopback, which can be told to fail.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use xxhash_rust::xxh3::xxh3_64;

/// How one request is answered.
#[derive(Clone, Copy)]
pub enum Reply {
    /// With an empty body.
    Status(u16),
    /// The connection ends after so many bytes of the body.
    CutAfter(usize),
    /// With the whole file, whatever range was asked for.
    Whole,
}

#[derive(Default)]
pub struct State {
    pub files: HashMap<String, Vec<u8>>,
    /// For the next requests. Later ones are answered properly.
    pub script: Vec<Reply>,
    /// The offset that each request asked for.
    pub offsets: Vec<usize>,
    /// The `Authorization` header of each request, in lower case.
    pub authorizations: Vec<Option<String>>,
}

pub struct Server {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            state: Arc::default(),
        };
        let state = Arc::clone(&server.state);
        thread::spawn(move || {
            for stream in listener.incoming() {
                state.lock().unwrap().answer(stream.unwrap());
            }
        });
        server
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl State {
    fn answer(&mut self, mut stream: TcpStream) {
        let lines = BufReader::new(&stream).lines().map_while(Result::ok);
        let request: Vec<_> = lines
            .take_while(|line| !line.is_empty())
            .map(|line| line.to_lowercase())
            .collect();
        let after = |start: &str| request.iter().find_map(|line| line.strip_prefix(start));
        let name = after("get /").and_then(|rest| rest.split(' ').next());
        let asked =
            after("range: bytes=").map_or(0, |range| range.trim_end_matches('-').parse().unwrap());
        self.offsets.push(asked);
        self.authorizations
            .push(after("authorization: ").map(str::to_owned));

        let reply = (!self.script.is_empty()).then(|| self.script.remove(0));
        let file = name.and_then(|name| self.files.get(name));
        let whole = file.map_or(&[][..], Vec::as_slice);
        let tag = format!("\"{}\"", xxh3_64(whole));
        let (status, body) = match reply {
            _ if file.is_none() => (404, &[][..]),
            Some(Reply::Status(status)) => (status, &[][..]),
            Some(Reply::Whole) => (200, whole),
            _ if asked > 0 && after("if-range: ").is_none_or(|known| known == tag) => {
                (206, &whole[asked..])
            }
            _ => (200, whole),
        };
        let range = match status {
            206 => format!(
                "Content-Range: bytes {asked}-{}/{}\r\n",
                whole.len() - 1,
                whole.len()
            ),
            _ => String::new(),
        };
        let head = format!(
            "HTTP/1.1 {status} X\r\nConnection: close\r\nETag: {tag}\r\n{range}Content-Length: {}\r\n\r\n",
            body.len()
        );
        let sent = match reply {
            Some(Reply::CutAfter(count)) => &body[..count],
            _ => body,
        };
        stream.write_all(&[head.as_bytes(), sent].concat()).ok();
    }
}
