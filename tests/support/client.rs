//! The least of an HTTP client, for the servers that the binary runs.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

/// `start` is a method and a path, and `headers` are whole lines. Returns the status and the body.
pub fn request(address: &str, start: &str, headers: &[&str], body: &str) -> (u16, Vec<u8>) {
    let mut lines: String = headers.iter().map(|line| format!("{line}\r\n")).collect();
    if !lines.contains("Host: ") {
        lines += &format!("Host: {address}\r\n");
    }
    let mut stream = TcpStream::connect(address).unwrap();
    let request = format!(
        "{start} HTTP/1.1\r\n{lines}Content-Length: {}\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(request.as_bytes()).unwrap();
    read_response(stream)
}

pub fn read_response(stream: TcpStream) -> (u16, Vec<u8>) {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader
        .by_ref()
        .lines()
        .map(|line| line.unwrap().to_lowercase())
        .take_while(|line| !line.is_empty())
        .collect();
    let length = head
        .iter()
        .find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok())
        .unwrap();
    let mut body = vec![0; length];
    reader.read_exact(&mut body).unwrap();
    (head[0][9..12].parse().unwrap(), body)
}
