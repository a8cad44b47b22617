//! The loop, run against a tracker, a store and a clock that live in memory.

mod changes;
mod comments;
mod failures;

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll as Progress, Waker};

use futures_util::future::BoxFuture;
use nightdesk_rules::{Duration, Event, Invalid, Poll, Query, Time, Tracker};
use tokio::sync::watch;

use super::*;
use crate::source::Asking;
use crate::{Branches, Comment, Cursor, Failure, Identity, Link, Page, Ticket, TicketSource};

const START: Time = Time::from_millis(1_800_000_000_000);
const MINUTE: Duration = Duration::minutes(1);
const PAGE_SIZE: usize = 100;
const NOTHING: [&str; 0] = [];

#[derive(Default)]
struct World {
    now: Time,
    account: String,
    /// What a search shows, whatever the query.
    listed: Vec<Ticket>,
    /// With the ids of their tickets.
    comments: Vec<(String, Comment)>,
    comments_wanted: Option<i64>,
    /// Requests that fail for as long as they are here, like `whoami` or `github:bugs page 2`.
    broken: BTreeMap<String, Failure>,
    /// Pages served, once each, in place of the true ones.
    scripted: VecDeque<Page>,
    requests: Vec<(Time, String)>,
    ledgers: BTreeMap<Poll, Ledger>,
    /// Deletes every ledger while the next page is on its way.
    delete_mid_poll: bool,
    deletions: i64,
    disk_full: bool,
    commits: usize,
    events: Vec<Event>,
    me: Option<Identity>,
    health: Option<Health>,
}

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<World>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap()
    }
}

impl World {
    fn request(&mut self, name: String) -> Result<(), Failure> {
        assert!(self.requests.len() < 100_000, "the loop spins");
        let failure = self.broken.get(&name).cloned();
        self.requests.push((self.now, name));
        failure.map_or(Ok(()), Err)
    }

    fn delete_ledgers(&mut self) {
        self.ledgers.clear();
        self.deletions += 1;
    }
}

impl TicketSource for Shared {
    fn site(&self) -> &str {
        "memory"
    }

    fn whoami(&self) -> Asking<'_, Identity> {
        Box::pin(async {
            let mut world = self.lock();
            world.request("whoami".into())?;
            Ok(Identity { id: world.account.clone(), login: "octocat".into() })
        })
    }

    fn page<'a>(
        &'a self,
        _: &'a Identity,
        query: &'a Query,
        cursor: Option<&'a Cursor>,
    ) -> Asking<'a, Page> {
        Box::pin(async move {
            let mut world = self.lock();
            let number: usize = cursor.map_or(1, |cursor| cursor.0.parse().unwrap());
            let poll = Poll { tracker: Tracker::Github, query: query.clone() };
            world.request(format!("{poll} page {number}"))?;
            if std::mem::take(&mut world.delete_mid_poll) {
                world.delete_ledgers();
            }
            if let Some(page) = world.scripted.pop_front() {
                return Ok(page);
            }
            let tickets = world.listed.chunks(PAGE_SIZE).nth(number - 1).unwrap_or_default();
            let more = world.listed.len() > number * PAGE_SIZE;
            Ok(page(tickets, more.then_some(number + 1)))
        })
    }

    fn ticket<'a>(&'a self, _: &'a Identity, key: &'a str) -> Asking<'a, Option<Ticket>> {
        Box::pin(async move { Ok(self.lock().listed.iter().find(|one| one.key == key).cloned()) })
    }

    /// It gives more than `since` asks for, as a tracker may.
    fn comments<'a>(
        &'a self,
        _: &'a Identity,
        of: &'a Ticket,
        _: Option<Time>,
    ) -> Asking<'a, Vec<Comment>> {
        Box::pin(async move {
            let mut world = self.lock();
            world.request(format!("comments of {}", of.id))?;
            let its_own = world.comments.iter().filter(|(ticket, _)| *ticket == of.id);
            Ok(its_own.map(|(_, comment)| comment.clone()).collect())
        })
    }

    fn links<'a>(&'a self, _: &'a Ticket) -> Asking<'a, Vec<Link>> {
        Box::pin(async { Ok(Vec::new()) })
    }

    fn branches<'a>(&'a self, of: &'a Ticket) -> Asking<'a, Option<Branches>> {
        Box::pin(
            async move { self.lock().request(format!("branches of {}", of.id)).map(|()| None) },
        )
    }
}

impl Host for Shared {
    fn now(&self) -> Time {
        self.lock().now
    }

    async fn sleep_until(&self, time: Time) {
        let progress = || if self.now() < time { Progress::Pending } else { Progress::Ready(()) };
        std::future::poll_fn(|_| progress()).await;
    }

    async fn load(&self, poll: &Poll) -> Result<Ledger, HostError> {
        let world = self.lock();
        let ledger = world.ledgers.get(poll).cloned().unwrap_or_default();
        Ok(Ledger {
            token: LedgerToken(world.deletions),
            comments_wanted: world.comments_wanted,
            ..ledger
        })
    }

    async fn commit(&self, poll: &Poll, changes: Changes) -> Result<(), HostError> {
        let mut world = self.lock();
        assert!(world.me.is_some(), "a commit came before the identity");
        if world.disk_full {
            return Err(HostError::Failed("the disk is full".into()));
        }
        if changes.token != LedgerToken(world.deletions) {
            return Err(HostError::Stale);
        }
        world.commits += 1;
        world.events.extend(changes.events);
        let ledger = world.ledgers.entry(poll.clone()).or_default();
        ledger.account = Some(changes.account);
        ledger.marks = changes.marks;
        ledger.seen.extend(changes.seen);
        ledger.seen.retain(|id, _| !changes.left.contains(id));
        Ok(())
    }

    async fn identified(&self, me: Identity) -> Result<(), HostError> {
        self.lock().me = Some(me);
        Ok(())
    }

    fn report(&self, health: Health) {
        self.lock().health = Some(health);
    }
}

/// A loop that polls each minute, driven by hand.
struct Sim {
    shared: Shared,
    plan: watch::Sender<Plan>,
    running: BoxFuture<'static, ()>,
    events_read: usize,
}

impl Sim {
    /// Takes the baseline of the query `bugs` while `listed` match.
    fn start(listed: impl IntoIterator<Item = u32>) -> Self {
        let mut sim = Self::idle(listed);
        sim.set_queries(&["bugs"]);
        sim
    }

    fn idle(listed: impl IntoIterator<Item = u32>) -> Self {
        let listed = listed.into_iter().map(ticket).collect();
        let world = World { now: START, account: "1".into(), listed, ..World::default() };
        let shared = Shared(Arc::new(Mutex::new(world)));
        let plan = watch::Sender::new(Plan { polls: [].into(), interval: MINUTE });
        let mut sim = Self { shared, plan, running: Box::pin(async {}), events_read: 0 };
        sim.restart();
        sim
    }

    fn restart(&mut self) {
        let source = Arc::new(self.shared.clone());
        self.running = Box::pin(run(source, self.plan.subscribe(), self.shared.clone()));
        self.settle();
    }

    fn set_queries(&mut self, queries: &[&str]) {
        self.plan.send_modify(|plan| plan.polls = queries.iter().copied().map(poll).collect());
        self.settle();
    }

    fn settle(&mut self) {
        assert!(self.running.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    }

    /// Lets time pass, and gives what fired meanwhile, like `created 7`.
    fn after_minutes(&mut self, minutes: u32) -> Vec<String> {
        for _ in 0..minutes {
            let later = self.shared.now() + MINUTE;
            self.world().now = later;
            self.settle();
        }
        let world = self.shared.lock();
        let unread = std::mem::replace(&mut self.events_read, world.events.len());
        let describe = |event: &Event| {
            let data = event.data.parse();
            let changed = data["issue_changed"].as_array().unwrap();
            let words = [&data["issue_key"], &data["comment_body"]]
                .into_iter()
                .chain(changed)
                .filter_map(|w| w.as_str());
            format!("{} {}", &event.kind["issue.".len()..], words.collect::<Vec<_>>().join(" "))
        };
        world.events[unread..].iter().map(describe).collect()
    }

    fn world(&self) -> MutexGuard<'_, World> {
        self.shared.lock()
    }

    fn health(&self) -> Health {
        self.world().health.clone().unwrap()
    }

    /// Lists a ticket that has changed just now.
    fn arrive(&self, number: u32) {
        let updated = self.shared.now();
        self.world().listed.push(Ticket { updated, ..ticket(number) });
    }

    fn edit(&self, index: usize, change: impl FnOnce(&mut Ticket)) {
        let now = self.shared.now();
        let ticket = &mut self.world().listed[index];
        ticket.updated = now;
        change(ticket);
    }

    fn fail(&self, request: &str, failure: Failure) {
        self.world().broken.insert(request.into(), failure);
    }

    fn mend(&self) {
        self.world().broken.clear();
    }

    /// The minutes since the start at which requests beginning so were made.
    fn minutes_of(&self, request: &str) -> Vec<i64> {
        let world = self.world();
        let made = world.requests.iter().filter(|(_, name)| name.starts_with(request));
        made.map(|(time, _)| time.since(START).millis() / MINUTE.millis()).collect()
    }
}

fn poll(query: &str) -> Poll {
    Poll { tracker: Tracker::Github, query: Query::Written(query.into()) }
}

fn ticket(number: u32) -> Ticket {
    let updated = START - Duration::days(1);
    Ticket { id: number.to_string(), key: number.to_string(), updated, ..Ticket::default() }
}

fn page(tickets: &[Ticket], next: Option<usize>) -> Page {
    Page { tickets: tickets.to_vec(), next: next.map(|number| Cursor(number.to_string())) }
}

fn why(message: &str) -> Invalid {
    Invalid::new(message, "mend it")
}
