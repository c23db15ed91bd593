//! A name server on loopback.

use std::net::{IpAddr, UdpSocket};
use std::sync::{Arc, Mutex};

use hickory_resolver::proto::op::{Message, ResponseCode};
use hickory_resolver::proto::rr::{RData, Record, RecordType};

pub struct Dns {
    pub address: String,
    queries: Arc<Mutex<Vec<String>>>,
}

impl Dns {
    /// `lookup` gets a name without its final dot.
    pub fn new(ttl: u32, lookup: impl Fn(&str) -> Option<IpAddr> + Send + 'static) -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        let dns = Self { address: socket.local_addr().unwrap().to_string(), queries: Arc::default() };
        let (queries, mut packet) = (dns.queries.clone(), [0; 1500]);
        std::thread::spawn(move || {
            while let Ok((size, peer)) = socket.recv_from(&mut packet) {
                let question = Message::from_vec(&packet[..size]).unwrap();
                let (query, mut answer) =
                    (question.queries[0].clone(), Message::response(question.id, question.op_code));
                let name = query.name().to_ascii().trim_end_matches('.').to_owned();
                match lookup(&name) {
                    Some(address) if query.query_type() == RecordType::A => {
                        queries.lock().unwrap().push(name);
                        answer.add_answer(Record::from_rdata(query.name().clone(), ttl, RData::from(address)));
                    }
                    Some(_) => {}
                    None => answer.metadata.response_code = ResponseCode::NXDomain,
                }
                answer.add_query(query);
                socket.send_to(&answer.to_vec().unwrap(), peer).unwrap();
            }
        });
        dns
    }

    /// The names that it gave an address for, in order.
    pub fn queries(&self) -> Vec<String> {
        self.queries.lock().unwrap().clone()
    }
}
