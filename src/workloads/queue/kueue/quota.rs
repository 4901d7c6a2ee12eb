//! `QuotaTooSmall` and `QuotaInUse`: the job can never be admitted, or can once others have finished.

use itertools::Itertools;

use super::{
    Queued, Rule,
    assignment::{Demand, Offer, Sum},
    flavors::{FLAVORS_PASSED_OVER, passed_over},
    ledger::{Account, Name, Room},
};
use crate::{
    api::{Action, WorkloadCause},
    findings::{Advice, Code},
    text::{Text, amount, amount_of, counted, listed, public, text, when},
    workloads::{
        Context, Recorder,
        queue::holders::{Holders, QUOTA_HOLDERS},
    },
};

pub const IN_USE: Rule = Rule { codes: &[QUOTA_HOLDERS, QUOTA_LIMIT, OTHER_FLAVORS], detect: in_use };
pub const TOO_SMALL: Rule = Rule { codes: &[], detect: too_small };

const QUOTA_LIMIT: Code = Code { name: "QuotaLimit", meaning: "The cohort or the limit that bounds the queue" };
const OTHER_FLAVORS: Code = Code { name: "OtherFlavors", meaning: "What each flavor offers" };

/// What is needed of a sum, and what there is of it.
type Measure = fn(&Sum) -> (i64, &Room);

const NOW: Measure = |sum| (sum.needed_now, &sum.free);
const EVER: Measure = |sum| (sum.needed_ever, &sum.most);

fn too_small(cx: &Queued<'_>, out: &mut Recorder<'_>) {
    let f = &cx.f;
    let Some(demand) = cx.assignment.as_ref().and_then(|all| all.too_large()) else { return };
    let Some((offer, sum)) = closest(demand.offers.iter(), EVER) else { return };
    let ((flavor, resource), queue) = (&sum.item, cx.queue_name());
    let (needed, most) = (amount_of(resource, sum.needed_ever), amount(resource, sum.most.amount));
    let of_flavor =
        if demand.offers.len() > 1 { "any one flavor".into() } else { text!(f, "flavor {}", public(flavor)) };
    let summary = text!(
        f,
        "It needs {} at once, and {} can never give more than {} of {}. Waiting will not help.",
        needed,
        queue,
        most,
        of_flavor
    );
    out.cause(WorkloadCause::QuotaTooSmall, summary)
        .headline(text!(f, "needs {}, queue allows {}", needed, most))
        .headline("larger than its queue's quota")
        .finding(QUOTA_LIMIT, limit(cx, sum, &sum.most))
        .finding(OTHER_FLAVORS, other_flavors(cx, demand, offer, EVER))
        .finding(FLAVORS_PASSED_OVER, passed_over(cx, demand));
    let lending = lending_more(cx, sum, sum.needed_ever - sum.most.amount, &sum.most, |_| 0, out);
    out.remedy(lending).remedy(raising(cx, offer, EVER)).remedy(fewer_pods(cx, demand, offer));
}

/// Advice to run only as many pods as the flavor could ever hold.
fn fewer_pods(cx: &Context<'_>, demand: &Demand<'_>, offer: &Offer<'_>) -> Option<Advice> {
    let fitting = |sum: &Sum| {
        let left = sum.most.amount - (sum.needed_ever - sum.requested);
        i128::from(left) * i128::from(demand.count) / i128::from(sum.requested.max(1))
    };
    let pods = u32::try_from(offer.sums.iter().map(fitting).min()?).ok()?;
    if pods == 0 || pods >= demand.count {
        return None;
    }
    let description = text!(cx.f, "Run at most {} at a time, as with a lower parallelism.", counted(pods, "pod"));
    Some(Advice::new(Action::FixManifest, description).cost("It takes longer, and not every job can."))
}

/// Names the queue that keeps unused quota from the cohort. Gives advice if that quota would be enough.
fn lending_more(
    cx: &Queued<'_>,
    sum: &Sum,
    lacking: i64,
    room: &Room,
    used: fn(&Account) -> i64,
    out: &mut Recorder<'_>,
) -> Option<Advice> {
    if room.is_borrowing_limit {
        return None;
    }
    let (f, ledger, resource) = (&cx.f, &cx.queues.ledger, &sum.item.1);
    let own = &cx.assignment.as_ref()?.queue;
    let (lender, withheld) = ledger.withheld(&room.limit, own, &sum.item, used)?;
    let (name, limit) = (called(cx, lender), ledger.account(lender, &sum.item).lending_limit?);
    let news = text!(
        f,
        "The lendingLimit of {} is {}, which keeps {} back.",
        name,
        amount(resource, limit),
        amount(resource, withheld)
    );
    if withheld < lacking {
        out.finding(QUOTA_LIMIT, news);
        return None;
    }
    out.also(news);
    let raise =
        text!(f, "Raise the lendingLimit of {} to {}.", name, amount_of(resource, limit.saturating_add(lacking)));
    Some(Advice::new(Action::RaiseQuota, raise).cost("Its own jobs may have to wait for what it has lent."))
}

fn in_use(cx: &Queued<'_>, out: &mut Recorder<'_>) {
    let (Some(assignment), Some(own_queue)) = (&cx.assignment, cx.queue) else { return };
    let Some(demand) = assignment.demands.iter().find(|demand| demand.now().is_none()) else { return };
    let (f, ledger) = (&cx.f, &cx.queues.ledger);
    let Some((offer, sum)) = closest(demand.offers.iter().filter(|offer| offer.could_supply()), NOW) else { return };
    let ((flavor, resource), queue) = (&sum.item, cx.queue_name());
    let (needed, free) = (amount_of(resource, sum.needed_now), amount(resource, sum.free.amount));
    let lacking = sum.needed_now - sum.free.amount;

    let own = ledger.account(&assignment.queue, &sum.item);
    let is_lent = own.used.saturating_add(sum.needed_now) <= own.nominal;
    let summary = text!(
        f,
        "It needs {}, and {} has {} of {} unused in flavor {}.",
        needed,
        queue,
        free,
        amount(resource, sum.most.amount),
        public(flavor)
    );
    let may_reclaim = !matches!(&*own_queue.spec.preemption.reclaim_within_cohort, "" | "Never");
    let reclaim = (is_lent && !may_reclaim).then(|| {
        let description = text!(f, "Let {} take back what it lent: set preemption.reclaimWithinCohort to Any.", queue);
        Advice::new(Action::FixQueue, description).cost("The borrowers' jobs are evicted.")
    });
    out.cause(WorkloadCause::QuotaInUse, summary)
        .headline(text!(f, "needs {}, queue has {} unused", needed, free))
        .headline("its queue's quota is in use")
        .also(when(is_lent, "Other queues of its cohort have borrowed its quota."));
    let lending = lending_more(cx, sum, lacking, &sum.free, |account| account.used, out);
    let nobody = Holders::default();
    let holders = ledger.holders(&sum.free.limit, &sum.item).unwrap_or(&nobody);
    holders.explain(f, resource, &own_queue.metadata.name, lacking, out);
    if let Some(advice) = lending {
        out.remedy_after(0, advice);
    }
    out.finding(QUOTA_LIMIT, limit(cx, sum, &sum.free))
        .finding(OTHER_FLAVORS, other_flavors(cx, demand, offer, NOW))
        .finding(FLAVORS_PASSED_OVER, passed_over(cx, demand))
        .remedy(reclaim)
        .remedy(raising(cx, offer, NOW))
        .incident(cx.incident("has too little quota unused"));
}

fn is_short(sum: &Sum, measure: Measure) -> bool {
    let (needed, room) = measure(sum);
    needed > room.amount
}

/// The sum that falls shortest, with the share of it that there is.
fn worst<'o>(offer: &'o Offer<'_>, measure: Measure) -> Option<(f64, &'o Sum)> {
    let with_share = |sum| {
        let (needed, room) = measure(sum);
        (room.amount as f64 / needed.max(1) as f64, sum)
    };
    offer.sums.iter().filter(|sum| is_short(sum, measure)).map(with_share).min_by(|a, b| a.0.total_cmp(&b.0))
}

/// The flavor that comes closest, and what it lacks most.
fn closest<'o, 'a>(offers: impl Iterator<Item = &'o Offer<'a>>, measure: Measure) -> Option<(&'o Offer<'a>, &'o Sum)> {
    let short = offers.filter_map(|offer| Some((offer, worst(offer, measure)?)));
    short.min_by(|(_, a), (_, b)| b.0.total_cmp(&a.0)).map(|(offer, (_, sum))| (offer, sum))
}

fn other_flavors(cx: &Context<'_>, demand: &Demand<'_>, told: &Offer<'_>, measure: Measure) -> Option<Text> {
    let all = demand.offers.iter().sorted_by_key(|offer| !std::ptr::eq(*offer, told)).filter_map(|offer| {
        let (_, sum) = worst(offer, measure)?;
        Some(text!(cx.f, "{} offers {}", public(&sum.item.0), amount_of(&sum.item.1, measure(sum).1.amount)))
    });
    (demand.offers.len() > 1)
        .then(|| text!(cx.f, "All its pods take one flavor, so flavors do not add up: {}.", listed(all)))
}

fn called(cx: &Queued<'_>, name: &Name) -> Text {
    match name {
        Name::Queue(queue) if cx.queue.is_some_and(|own| own.metadata.name == *queue) => cx.queue_name(),
        Name::Queue(queue) => cx.f.group("ClusterQueue", queue),
        Name::Cohort(cohort) => cx.f.group("cohort", cohort),
    }
}

/// Where the limit comes from, unless it is plainly the queue's own quota.
fn limit(cx: &Queued<'_>, sum: &Sum, room: &Room) -> Option<Text> {
    let (f, resource, account) = (&cx.f, &sum.item.1, cx.queues.ledger.account(&room.limit, &sum.item));
    let (name, total) = (called(cx, &room.limit), amount_of(resource, account.total));
    match (&room.limit, account.borrowing_limit.filter(|_| room.is_borrowing_limit)) {
        (_, Some(limit)) => Some(text!(
            f,
            "The limit is that of {}: {} of its own, and a borrowingLimit of {}.",
            name,
            total,
            amount(resource, limit)
        )),
        (Name::Cohort(_), None) => Some(text!(
            f,
            "The limit is that of {}, whose queues share {} and use {}.",
            name,
            total,
            amount(resource, account.used)
        )),
        (Name::Queue(_), None) => None,
    }
}

fn raising(cx: &Queued<'_>, offer: &Offer<'_>, measure: Measure) -> Option<Advice> {
    let (f, own) = (&cx.f, &cx.assignment.as_ref()?.queue);
    let short = offer.sums.iter().filter(|sum| is_short(sum, measure));
    let raises = short.map(|sum| {
        let (needed, room) = measure(sum);
        let nominal = cx.queues.ledger.account(own, &sum.item).nominal;
        amount_of(&sum.item.1, nominal.saturating_add(needed - room.amount))
    });
    let is_capped = offer.sums.iter().any(|sum| is_short(sum, measure) && measure(sum).1.is_borrowing_limit);
    let description = text!(
        f,
        "Raise the nominalQuota of flavor {} in {} to at least {}{}.",
        public(&offer.flavor.metadata.name),
        cx.queue_name(),
        listed(raises),
        when(is_capped, ", or the borrowingLimit by as much if the cohort has it to spare"),
    );
    Some(
        Advice::new(Action::RaiseQuota, description)
            .cost("Quota that no nodes stand behind admits jobs whose pods then wait."),
    )
}
