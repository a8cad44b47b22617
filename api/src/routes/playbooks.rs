use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use nightdesk_engine::Engine;
use nightdesk_mobile_schema::{
    AskForBetter, AskedForBetter, Draft, DraftId, Feedback, ItemId, Memory, NewDraft, NewMemory,
    Page, Paging, QuickRun, Report, ReportFilter, ReportId, Run, SaveAsRule, SavedRule,
    TemplateChoice, TrackRecord,
};
use nightdesk_rules::{PlaybookTemplate, RuleId};
use nightdesk_steward::playbooks::memory;
use nightdesk_steward::{drafts, playbooks};

use super::table::{Routes, routes};
use crate::extract::{Body, Path, Query};
use crate::refusal::{Answer, Refused};

pub(super) fn router() -> Routes {
    routes![
        list_templates,
        run_once,
        get_track_record,
        list_memories,
        save_memory,
        delete_memory,
        list_reports,
        get_report,
        read_report,
        give_feedback,
        save_quick_run,
        ask_for_better,
        start_draft,
        get_draft
    ]
}

/// Lists ready-made playbooks, each fit to be saved with `PUT /v1/rules/{id}`.
#[utoipa::path(
    get, path = "/v1/playbooks/templates", tag = "playbooks",
    params(TemplateChoice),
    responses((status = 200, description = "OK", body = Page<PlaybookTemplate>)),
)]
async fn list_templates(
    State(engine): State<Engine>,
    Query(choice): Query<TemplateChoice>,
) -> Answer<Page<PlaybookTemplate>> {
    Ok(Json(playbooks::templates(&engine, choice)?))
}

/// Runs a playbook once, and saves no rule. `/v1/reports?run=` has its report once it has begun.
#[utoipa::path(
    post, path = "/v1/playbooks/quick", tag = "playbooks",
    request_body = QuickRun,
    responses((status = 202, description = "Started", body = Run)),
)]
async fn run_once(
    State(engine): State<Engine>,
    Body(request): Body<QuickRun>,
) -> Result<(StatusCode, Json<Run>), Refused> {
    Ok((StatusCode::ACCEPTED, Json(playbooks::run_once(&engine, request).await?)))
}

/// Says what became of a playbook's proposals.
#[utoipa::path(
    get, path = "/v1/playbooks/{id}/record", tag = "playbooks",
    params(("id" = RuleId, Path)),
    responses((status = 200, description = "OK", body = TrackRecord)),
)]
async fn get_track_record(
    State(engine): State<Engine>,
    Path(id): Path<RuleId>,
) -> Answer<TrackRecord> {
    Ok(Json(playbooks::track_record(&engine, id).await?))
}

/// Lists a playbook's memories, by name.
#[utoipa::path(
    get, path = "/v1/playbooks/{id}/memories", tag = "playbooks",
    params(("id" = RuleId, Path)),
    responses((status = 200, description = "OK", body = Page<Memory>)),
)]
async fn list_memories(
    State(engine): State<Engine>,
    Path(id): Path<RuleId>,
) -> Answer<Page<Memory>> {
    Ok(Json(memory::list(&engine, id).await?))
}

/// Saves a memory, in place of any with that name.
#[utoipa::path(
    put, path = "/v1/playbooks/{id}/memories/{name}", tag = "playbooks",
    params(("id" = RuleId, Path), ("name" = String, Path)),
    request_body = NewMemory,
    responses((status = 200, description = "OK", body = Memory)),
)]
async fn save_memory(
    State(engine): State<Engine>,
    Path((id, name)): Path<(RuleId, String)>,
    Body(request): Body<NewMemory>,
) -> Answer<Memory> {
    Ok(Json(memory::save(&engine, id, name, request).await?))
}

/// Deletes a memory.
#[utoipa::path(
    delete, path = "/v1/playbooks/{id}/memories/{name}", tag = "playbooks",
    params(("id" = RuleId, Path), ("name" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn delete_memory(
    State(engine): State<Engine>,
    Path((id, name)): Path<(RuleId, String)>,
) -> Result<StatusCode, Refused> {
    memory::delete(&engine, id, name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Lists the playbooks' reports.
#[utoipa::path(
    get, path = "/v1/reports", tag = "playbooks",
    params(ReportFilter, Paging),
    responses((status = 200, description = "OK", body = Page<Report>)),
)]
async fn list_reports(
    State(engine): State<Engine>,
    Query(filter): Query<ReportFilter>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Report>> {
    Ok(Json(playbooks::list(&engine, filter, paging).await?))
}

/// Shows a report. It stays unread.
#[utoipa::path(
    get, path = "/v1/reports/{id}", tag = "playbooks",
    params(("id" = ReportId, Path)),
    responses((status = 200, description = "OK", body = Report)),
)]
async fn get_report(State(engine): State<Engine>, Path(id): Path<ReportId>) -> Answer<Report> {
    Ok(Json(playbooks::report(&engine, id).await?))
}

/// Marks a report as read.
#[utoipa::path(
    post, path = "/v1/reports/{id}/read", tag = "playbooks",
    params(("id" = ReportId, Path)),
    responses((status = 200, description = "OK", body = Report)),
)]
async fn read_report(State(engine): State<Engine>, Path(id): Path<ReportId>) -> Answer<Report> {
    Ok(Json(playbooks::mark_read(&engine, id).await?))
}

/// Has the model that wrote a report correct it.
#[utoipa::path(
    post, path = "/v1/reports/{id}/feedback", tag = "playbooks",
    params(("id" = ReportId, Path)),
    request_body = Feedback,
    responses((status = 202, description = "Started", body = Report)),
)]
async fn give_feedback(
    State(engine): State<Engine>,
    Path(id): Path<ReportId>,
    Body(request): Body<Feedback>,
) -> Result<(StatusCode, Json<Report>), Refused> {
    Ok((StatusCode::ACCEPTED, Json(playbooks::give_feedback(&engine, id, request).await?)))
}

/// Saves a quick run as a rule that is off, and runs only by hand.
#[utoipa::path(
    post, path = "/v1/reports/{id}/save", tag = "playbooks",
    params(("id" = ReportId, Path)),
    request_body = SaveAsRule,
    responses((status = 201, description = "Stored", body = SavedRule)),
)]
async fn save_quick_run(
    State(engine): State<Engine>,
    Path(id): Path<ReportId>,
    Body(request): Body<SaveAsRule>,
) -> Result<(StatusCode, Json<SavedRule>), Refused> {
    Ok((StatusCode::CREATED, Json(playbooks::save_as_rule(&engine, id, request).await?)))
}

/// Asks a playbook for a better version of its proposal, which stays open meanwhile.
#[utoipa::path(
    post, path = "/v1/inbox/{id}/better", tag = "inbox",
    params(("id" = ItemId, Path)),
    request_body = AskForBetter,
    responses((status = 200, description = "OK", body = AskedForBetter)),
)]
async fn ask_for_better(
    State(engine): State<Engine>,
    Path(id): Path<ItemId>,
    Body(request): Body<AskForBetter>,
) -> Answer<AskedForBetter> {
    Ok(Json(playbooks::ask_for_better(&engine, id, request).await?))
}

/// Has a model draft a rule, or rewrite a playbook's instructions. Nothing is saved.
#[utoipa::path(
    post, path = "/v1/drafts", tag = "playbooks",
    request_body = NewDraft,
    responses((status = 202, description = "Started", body = Draft)),
)]
async fn start_draft(
    State(engine): State<Engine>,
    Body(request): Body<NewDraft>,
) -> Result<(StatusCode, Json<Draft>), Refused> {
    Ok((StatusCode::ACCEPTED, Json(drafts::start(&engine, request).await?)))
}

/// Shows a draft.
#[utoipa::path(
    get, path = "/v1/drafts/{id}", tag = "playbooks",
    params(("id" = DraftId, Path)),
    responses((status = 200, description = "OK", body = Draft)),
)]
async fn get_draft(State(engine): State<Engine>, Path(id): Path<DraftId>) -> Answer<Draft> {
    Ok(Json(drafts::draft(&engine, id).await?))
}
