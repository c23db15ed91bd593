//! A name server on loopback.

use std::net::{IpAddr, UdpSocket};
use std::sync::{Arc, Mutex};

use hickory_resolver::proto::op::{Message, ResponseCode};
use hickory_resolver::proto::rr::{RData, Record, RecordType};

pub struct Dns {
    pub address: String,
    queries: Arc<Mutex<Vec<String>>>,
}

/// What a name server does with one query.
pub enum DnsAnswer {
    /// It sends those of the family that was asked for, which may be none.
    Addresses(Vec<IpAddr>),
    NoSuchName,
    ServerFailure,
}

impl Dns {
    /// `lookup` gets a name without its final dot.
    pub fn new(ttl: u32, lookup: impl Fn(&str) -> Option<IpAddr> + Send + 'static) -> Self {
        Self::scripted(ttl, move |name, _| match lookup(name) {
            Some(address) => DnsAnswer::Addresses(vec![address]),
            None => DnsAnswer::NoSuchName,
        })
    }

    /// `script` gets each query's name and type.
    pub fn scripted(
        ttl: u32,
        mut script: impl FnMut(&str, RecordType) -> DnsAnswer + Send + 'static,
    ) -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        let dns = Self {
            address: socket.local_addr().unwrap().to_string(),
            queries: Arc::default(),
        };
        let queries = dns.queries.clone();
        std::thread::spawn(move || {
            let mut packet = [0; 1500];
            while let Ok((size, peer)) = socket.recv_from(&mut packet) {
                let question = Message::from_vec(&packet[..size]).unwrap();
                let query = question.queries[0].clone();
                let mut answer = Message::response(question.id, question.op_code);
                let name = query.name().to_ascii().trim_end_matches('.').to_owned();
                let wants_ipv4 = query.query_type() == RecordType::A;
                match script(&name, query.query_type()) {
                    DnsAnswer::Addresses(addresses) => {
                        if wants_ipv4 {
                            queries.lock().unwrap().push(name);
                        }
                        for address in addresses
                            .into_iter()
                            .filter(|address| address.is_ipv4() == wants_ipv4)
                        {
                            answer.add_answer(Record::from_rdata(
                                query.name().clone(),
                                ttl,
                                RData::from(address),
                            ));
                        }
                    }
                    DnsAnswer::NoSuchName => answer.metadata.response_code = ResponseCode::NXDomain,
                    DnsAnswer::ServerFailure => {
                        answer.metadata.response_code = ResponseCode::ServFail
                    }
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
