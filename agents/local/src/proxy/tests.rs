//! The policy's decisions. Nothing here opens a connection.

use nightdesk_workspace::{Host, RefusalCause};

use super::policy::{HostPolicy, Scope, Target, scope};

fn host(entry: &str) -> Host {
    match entry.rsplit_once(':').and_then(|(name, port)| Some((name, port.parse().ok()?))) {
        Some((name, port)) => Host { name: name.into(), port: Some(port) },
        None => Host { name: entry.into(), port: None },
    }
}

fn decide(listed: &str, wanted: &str, resolved: &str) -> Option<RefusalCause> {
    let (policy, _refusals) = HostPolicy::new();
    policy.allow(host(listed));
    policy.block_model_api(host("model.example"));
    let wanted = host(wanted);
    let target = Target::parse(&wanted.name, wanted.port.unwrap()).unwrap();
    let addresses: Vec<_> = resolved
        .split(' ')
        .map(|address| (address.parse::<std::net::IpAddr>().unwrap(), target.port).into())
        .collect();
    let checked = policy.check_name(&target);
    checked
        .and_then(|()| policy.check_addresses(&target, &addresses))
        .err()
        .map(|refusal| refusal.cause)
}

#[test]
fn a_listed_host_is_allowed_but_a_local_host_needs_its_port() {
    use RefusalCause::*;
    const PUBLIC: &str = "198.51.100.7";
    for (listed, wanted, resolved, expected) in [
        ("a.example", "A.Example.:443", PUBLIC, None),
        ("a.example", "b.a.example:443", PUBLIC, Some(NotListed)),
        ("a.example:443", "a.example:22", PUBLIC, Some(NotListed)),
        ("*.a.example", "c.b.a.example:443", PUBLIC, None),
        ("*.a.example", "a.example:443", PUBLIC, Some(NotListed)),
        ("*.a.example", "evila.example:443", PUBLIC, Some(NotListed)),
        ("*", "any.example:8080", PUBLIC, None),
        ("*", "model.example:443", PUBLIC, Some(ModelApi)),
        ("*", "localhost:80", "127.0.0.1", Some(LocalAddress)),
        ("*", "0x7f.1:80", "127.0.0.1", Some(LocalAddress)),
        ("*:80", "db.example:80", "10.0.0.5", Some(LocalAddress)),
        ("db.example", "db.example:80", "198.51.100.7 10.0.0.5", Some(LocalAddress)),
        ("db.example:80", "db.example:80", "10.0.0.5", None),
        ("db.example:80", "db.example:80", "127.0.0.1", Some(NameOfLocalAddress)),
        ("localhost:5432", "127.0.0.1:5432", "127.0.0.1 ::1", None),
        ("localhost:5432", "localhost:5433", "127.0.0.1", Some(NotListed)),
    ] {
        assert_eq!(decide(listed, wanted, resolved), expected, "{listed} {wanted} {resolved}");
    }
}

#[test]
fn every_spelling_of_a_local_address_is_local() {
    for address in ["0.0.0.0", "169.254.1.1", "::", "::1", "::ffff:127.0.0.1", "64:ff9b::7f00:1"] {
        assert_eq!(scope(address.parse().unwrap()), Scope::Special, "{address}");
    }
    for address in ["172.31.0.1", "100.64.0.1", "fd7a::1", "::ffff:10.0.0.1", "2002:c0a8:1::"] {
        assert_eq!(scope(address.parse().unwrap()), Scope::Private, "{address}");
    }
}

#[test]
fn patterns_and_invalid_names_are_not_targets() {
    for name in ["*", "*.example", "a..example", "a b", "a`b", "", &"a".repeat(254)] {
        assert_eq!(Target::parse(name, 443), None, "{name}");
    }
}

#[test]
fn each_refused_host_is_reported_once_up_to_a_limit() {
    let (policy, mut refusals) = HostPolicy::new();
    policy.do_not_report("0.example");
    for number in (0..100).flat_map(|number| [number, number]) {
        let target = Target::parse(&format!("{number}.example"), 443).unwrap();
        policy.report(&policy.check_name(&target).unwrap_err());
    }
    let reported = std::iter::from_fn(|| refusals.try_recv().ok());
    let reported: Vec<_> = reported.map(|refusal| refusal.host.to_string()).collect();
    assert_eq!(reported, (1..=20).map(|n| format!("{n}.example")).collect::<Vec<_>>());
}
