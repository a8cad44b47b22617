use super::*;

/// The lists, the place and the parameters, in a line.
fn sent(text: &str) -> String {
    let search = written(text, &Identity { id: "7".into(), login: "tanuki".into() }).unwrap();
    let kinds = search.kinds.iter().map(|kind| kind.segment().to_owned());
    let within = search.within.iter().map(|(owners, path)| format!("{owners}/{path}"));
    let parameters = search.parameters.iter().map(|(name, value)| format!("{name}={value}"));
    kinds.chain(within).chain(parameters).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_query_is_sent_as_it_was_meant() {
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
        assert_eq!(sent(query), expected);
    }
}

#[test]
fn what_gitlab_would_pass_over_or_misread_is_refused() {
    for (query, fix) in [
        ("scope=all&lables=bug", "did you mean `labels`?"),
        ("assignee=me", "did you mean `assignee_username`?"),
        ("scope=all&state=open", "did you mean `opened`?"),
        ("is:open label:bug", "write it like `project="),
        ("labels=bug state=opened", "put `&` between"),
        ("scope=all&labels=\"a b\"", "leave the quotes out"),
        ("scope=all&labels=a&labels=b", "give it once"),
        ("scope=all&labels", "and a value"),
        ("issues?scope=all&source_branch=main", "a rule for each kind"),
        ("scope=all&draft=true&confidential=true", "a rule for each kind"),
        ("projects/1/issues?state=opened", "`issues?project="),
        ("project=../users", "write its path"),
        ("project=a/b&group=a", "keep one"),
        ("scope=all&created_after=yesterday", "like `2027-01-04`"),
        ("assignee_id=None&labels=bug", "add `project="),
        ("scope=all&private_token=x", "use one of"),
    ] {
        let refusal = check(query).unwrap_err();
        assert!(refusal.fix.contains(fix), "{query}: {refusal}");
    }
}
