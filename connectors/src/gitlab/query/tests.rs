use super::*;
use crate::trackers::syntax::error_report;

/// Describes a parsed query on one line: its lists, its project or group, and its parameters.
fn describe(text: &str) -> String {
    let search = parse(text, &Identity { id: "7".into(), login: "tanuki".into() }).unwrap();
    let kinds = search.kinds.iter().map(|kind| kind.segment().to_owned());
    let within = search.within.iter().map(|(collection, path)| format!("{collection}/{path}"));
    let parameters = search.parameters.iter().map(|(name, value)| format!("{name}={value}"));
    kinds.chain(within).chain(parameters).collect::<Vec<_>>().join(" ")
}

#[test]
fn valid_queries_become_list_parameters() {
    for (query, expected) in [
        ("assignee_username=@me", "issues merge_requests assignee_username=tanuki scope=all"),
        (
            "issues?group=acme&labels=c++,a%26b&sort=asc",
            "issues groups/acme labels=c++,a&b scope=all",
        ),
        ("project=a/b/c & draft=false", "merge_requests projects/a/b/c draft=false scope=all"),
        ("scope=reviews_for_me", "merge_requests reviewer_id=7 scope=all"),
        ("scope=all&state=merged&search=why?", "merge_requests scope=all search=why? state=merged"),
        (
            "/issues?author_id=me&updated_after=2027-01-04T09:00:00+02:00",
            "issues author_id=7 scope=all updated_after=2027-01-04T09:00:00+02:00",
        ),
    ] {
        assert_eq!(describe(query), expected);
    }
}

#[test]
fn filters_that_gitlab_would_ignore_or_misread_are_rejected() {
    let queries = [
        "scope=all&lables=bug",
        "assignee=me",
        "scope=all&state=open",
        "is:open label:bug",
        "labels=bug state=opened",
        "scope=all&labels=\"a b\"",
        "scope=all&labels=a&labels=b",
        "scope=all&labels",
        "issues?scope=all&source_branch=main",
        "scope=all&draft=true&confidential=true",
        "projects/1/issues?state=opened",
        "project=../users",
        "project=a/b&group=a",
        "scope=all&created_after=yesterday",
        "assignee_id=None&labels=bug",
        "scope=all&private_token=x",
    ];
    insta::assert_snapshot!("invalid_queries", error_report(&queries, validate));
}
