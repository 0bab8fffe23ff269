//! HTTP on the loopback interface, for those who know a secret.

use std::io::{self, Read};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use rand::Rng;
use serde_json::Value;
use subtle::ConstantTimeEq;
use tiny_http::{Header, Method, Request, Response};

use super::{ViewerError, assets};

/// A scan that is refused within this time gets no address and no browser window.
const PATIENCE: Duration = Duration::from_secs(1);
const MAX_BODY_BYTES: usize = 8 << 20;
/// Any port is allowed with them, because `ssh -L` may change it.
const HOSTS: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];
const HEADERS: [(&str, &str); 5] = [
    (
        "Content-Security-Policy",
        "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("Cache-Control", "no-store"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("Referrer-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
];

/// Where to listen, and whom to tell.
#[derive(Clone, Copy)]
pub struct Listener<'a> {
    /// With 0 the system chooses one.
    pub port: u16,
    /// Called once, when the page can be opened.
    pub announce: &'a (dyn Fn(&Addresses) + Sync),
}

/// Where the page is.
pub struct Addresses {
    /// It holds the secret.
    pub page: String,
    /// It leads to the page once. A browser is started with it, because other users can read a command line.
    pub single_use: String,
}

/// What the page talks to.
pub(super) trait Site: Send + Sync {
    /// Answers a GET for the parts of a `path`, or a POST if there is a `body`.
    fn answer(&self, path: &[&str], body: Option<&[u8]>) -> Result<Reply, ViewerError>;
}

pub(super) enum Reply {
    Json(Value),
    Bytes(Vec<u8>),
}

struct Server<'a, S> {
    secret: String,
    ticket: String,
    is_ticket_used: AtomicBool,
    overview: Value,
    /// It holds none if loading has failed.
    site: &'a OnceLock<Option<S>>,
}

type Answer = Response<io::Cursor<Vec<u8>>>;

/// Serves the page and its `overview` while `load` runs, and then the site too, while `work` runs. It returns only an error.
pub(super) fn serve<S: Site>(
    listener: Listener,
    overview: Value,
    load: impl FnOnce() -> Result<S, ViewerError>,
    work: impl FnOnce(&S),
) -> Result<(), ViewerError> {
    let (http, address) =
        listen(listener.port).map_err(|cause| ViewerError::Listen(listener.port, cause))?;
    let site = OnceLock::new();
    let token = || format!("{:032x}", rand::rng().random::<u128>());
    let server = &Server {
        secret: token(),
        ticket: token(),
        is_ticket_used: AtomicBool::new(false),
        overview,
        site: &site,
    };
    let (http, (has_loaded, outcome)) = (&http, mpsc::channel());
    thread::scope(|scope| {
        scope.spawn(move || {
            if outcome.recv_timeout(PATIENCE) == Ok(false) {
                return;
            }
            (listener.announce)(&Addresses {
                page: format!("http://{address}/{}/", server.secret),
                single_use: format!("http://{address}/{}", server.ticket),
            });
            // A request may wait for news, so each has a thread.
            for request in http.incoming_requests() {
                scope.spawn(move || server.respond(request));
            }
        });
        let loaded = load();
        has_loaded.send(loaded.is_ok()).ok();
        let (loaded, failure) = match loaded {
            Ok(loaded) => (Some(loaded), Ok(())),
            Err(error) => (None, Err(error)),
        };
        match site.get_or_init(|| loaded) {
            Some(site) => work(site),
            None => http.unblock(),
        }
        failure
    })
}

fn listen(port: u16) -> io::Result<(tiny_http::Server, SocketAddr)> {
    let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    // Connections inherit this. Without it, the end of each answer waits 40 ms for an acknowledgement.
    socket2::SockRef::from(&socket).set_tcp_nodelay(true)?;
    let address = socket.local_addr()?;
    let http = tiny_http::Server::from_listener(socket, None).map_err(io::Error::other)?;
    Ok((http, address))
}

impl<S: Site> Server<'_, S> {
    fn respond(&self, mut request: Request) {
        let mut answer = self
            .answer(&mut request)
            .unwrap_or_else(|error| text(error.status(), &error.to_string()));
        HEADERS
            .into_iter()
            .for_each(|(name, value)| answer.add_header(header(name, value)));
        // The tab may have been closed meanwhile.
        request
            .respond(answer.with_chunked_threshold(usize::MAX))
            .ok();
    }

    fn answer(&self, request: &mut Request) -> Result<Answer, ViewerError> {
        if !is_local(request) {
            return Ok(text(
                403,
                "pointbench answers only its own page, at 127.0.0.1 or localhost.",
            ));
        }
        let url = request.url().to_owned();
        let path = Vec::from_iter(
            url.split('?')
                .take(1)
                .flat_map(|path| path.split('/').skip(1)),
        );
        let is = |token: &str| {
            path.first()
                .is_some_and(|first| first.as_bytes().ct_eq(token.as_bytes()).into())
        };
        let to_page =
            || text(303, "").with_header(header("Location", &format!("/{}/", self.secret)));
        if is(&self.ticket) && !self.is_ticket_used.swap(true, Ordering::Relaxed) {
            return Ok(to_page());
        }
        if !is(&self.secret) {
            return Ok(text(
                403,
                "Open the whole address that pointbench printed. It changes at each start.",
            ));
        }
        let mut body = Vec::new();
        let body = match (request.method(), &path[1..]) {
            (Method::Get, []) => return Ok(to_page()),
            (Method::Get, ["overview"]) => return Ok(reply(Reply::Json(self.overview.clone()))),
            (Method::Get, [name]) if let Some((kind, source)) = assets::get(name) => {
                return Ok(content(kind, source.into()));
            }
            (Method::Get, _) => None,
            (Method::Post, _) => {
                let read = request
                    .as_reader()
                    .take(MAX_BODY_BYTES as u64 + 1)
                    .read_to_end(&mut body);
                if read.map_err(serde_json::Error::io)? > MAX_BODY_BYTES {
                    return Err(ViewerError::Refused(format!(
                        "the request is larger than the limit of {} MiB",
                        MAX_BODY_BYTES >> 20
                    )));
                }
                Some(&body[..])
            }
            _ => return Err(ViewerError::NotFound),
        };
        let site = self.site.wait().as_ref().ok_or(ViewerError::NotLoaded)?;
        site.answer(&path[1..], body).map(reply)
    }
}

/// Whether the request names this machine, and comes from no other site's page.
fn is_local(request: &Request) -> bool {
    let value = |name| {
        let mut headers = request.headers().iter();
        headers
            .find(|header| header.field.equiv(name))
            .map(|header| header.value.as_str())
    };
    value("Host").is_some_and(|host| {
        let with_port = host
            .rsplit_once(':')
            .filter(|(_, port)| port.parse::<u16>().is_ok());
        HOSTS.contains(&with_port.map_or(host, |(name, _)| name))
            && value("Origin").is_none_or(|origin| origin.strip_prefix("http://") == Some(host))
    })
}

fn reply(reply: Reply) -> Answer {
    match reply {
        Reply::Json(value) => content("application/json", value.to_string().into()),
        Reply::Bytes(bytes) => content("application/octet-stream", bytes),
    }
}

fn text(status: u16, message: &str) -> Answer {
    content("text/plain; charset=utf-8", message.into()).with_status_code(status)
}

fn content(kind: &str, bytes: Vec<u8>) -> Answer {
    Response::from_data(bytes).with_header(header("Content-Type", kind))
}

fn header(name: &str, value: &str) -> Header {
    Header::from_bytes(name, value).expect("our headers are ASCII")
}

/// A number in a path.
pub(super) fn number(part: &str) -> Result<usize, ViewerError> {
    part.parse().map_err(|_| ViewerError::NotFound)
}
