use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use nightdesk_engine::Engine;
use nightdesk_mobile_schema::{
    Attachment, ChangedFile, Code, FollowUp, Me, NewTask, Page, Paging, Runner, Task, TaskFilter,
    TaskId, TranscriptLine,
};

use super::table::{Routes, routes};
use crate::extract::{Body, Path, Query};
use crate::refusal::{Answer, Refused};

pub(super) fn router() -> Routes {
    routes![
        list_tasks,
        start_task,
        list_changed_files,
        get_task,
        get_transcript,
        follow_up_task,
        stop_task,
        close_task,
        attach_task,
        detach_task,
        list_runners
    ]
}

/// Lists the tasks.
#[utoipa::path(
    get, path = "/v1/tasks", tag = "tasks",
    params(TaskFilter, Paging),
    responses((status = 200, description = "OK", body = Page<Task>)),
)]
async fn list_tasks(
    State(engine): State<Engine>,
    Query(filter): Query<TaskFilter>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Task>> {
    Ok(Json(engine.tasks(filter, paging).await?))
}

/// Shows a task.
#[utoipa::path(
    get, path = "/v1/tasks/{id}", tag = "tasks",
    params(("id" = TaskId, Path)),
    responses((status = 200, description = "OK", body = Task)),
)]
async fn get_task(State(engine): State<Engine>, Path(id): Path<TaskId>) -> Answer<Task> {
    Ok(Json(engine.task(id).await?))
}

/// Lists what a task's agent was told, said and did.
#[utoipa::path(
    get, path = "/v1/tasks/{id}/transcript", tag = "tasks",
    params(("id" = TaskId, Path), Paging),
    responses((status = 200, description = "OK", body = Page<TranscriptLine>)),
)]
async fn get_transcript(
    State(engine): State<Engine>,
    Path(id): Path<TaskId>,
    Query(paging): Query<Paging>,
) -> Answer<Page<TranscriptLine>> {
    Ok(Json(engine.transcript(id, paging).await?))
}

/// Queues a follow-up.
#[utoipa::path(
    post, path = "/v1/tasks/{id}/messages", tag = "tasks",
    params(("id" = TaskId, Path)),
    request_body = FollowUp,
    responses((status = 200, description = "OK", body = Task)),
)]
async fn follow_up_task(
    State(engine): State<Engine>,
    Path(id): Path<TaskId>,
    Body(request): Body<FollowUp>,
) -> Answer<Task> {
    Ok(Json(engine.follow_up(id, request).await?))
}

/// Ends a task's turn and drops its queued prompts.
#[utoipa::path(
    post, path = "/v1/tasks/{id}/stop", tag = "tasks",
    params(("id" = TaskId, Path)),
    responses((status = 200, description = "OK", body = Task)),
)]
async fn stop_task(State(engine): State<Engine>, Path(id): Path<TaskId>) -> Answer<Task> {
    Ok(Json(engine.stop_task(id).await?))
}

/// Stops a task for good.
#[utoipa::path(
    post, path = "/v1/tasks/{id}/close", tag = "tasks",
    params(("id" = TaskId, Path)),
    responses((status = 200, description = "OK", body = Task)),
)]
async fn close_task(State(engine): State<Engine>, Path(id): Path<TaskId>) -> Answer<Task> {
    Ok(Json(engine.close_task(id).await?))
}

/// Starts a task by hand. No limit holds it back, though it may queue.
#[utoipa::path(
    post, path = "/v1/tasks", tag = "tasks",
    request_body = NewTask,
    responses((status = 201, description = "Stored", body = Task)),
)]
async fn start_task(
    State(engine): State<Engine>,
    Body(request): Body<NewTask>,
) -> Result<(StatusCode, Json<Task>), Refused> {
    Ok((StatusCode::CREATED, Json(engine.start_task(request).await?)))
}

/// Lists the first 500 files that differ in a task's worktree, by path.
#[utoipa::path(
    get, path = "/v1/tasks/{id}/changes", tag = "tasks",
    params(("id" = TaskId, Path)),
    responses((status = 200, description = "OK", body = Page<ChangedFile>)),
)]
async fn list_changed_files(
    State(engine): State<Engine>,
    Path(id): Path<TaskId>,
) -> Answer<Page<ChangedFile>> {
    Ok(Json(engine.changed_files(id).await?))
}

/// Holds a task for a minute, and says how to continue it in a terminal. It takes the owner's token.
#[utoipa::path(
    post, path = "/v1/tasks/{id}/attachment", tag = "tasks",
    params(("id" = TaskId, Path)),
    responses((status = 200, description = "OK", body = Attachment)),
)]
async fn attach_task(
    State(engine): State<Engine>,
    Extension(me): Extension<Me>,
    Path(id): Path<TaskId>,
) -> Answer<Attachment> {
    // The answer holds the variables that sign the agent in.
    if me.device.is_some() {
        return Err(Refused::new(
            Code::Forbidden,
            "a device cannot do this: run `nightdesk task attach` on the daemon's host",
        ));
    }
    Ok(Json(engine.attach(id).await?))
}

/// Lets a task that was in a terminal take turns again.
#[utoipa::path(
    delete, path = "/v1/tasks/{id}/attachment", tag = "tasks",
    params(("id" = TaskId, Path)),
    responses((status = 204, description = "Done")),
)]
async fn detach_task(
    State(engine): State<Engine>,
    Path(id): Path<TaskId>,
) -> Result<StatusCode, Refused> {
    engine.detach(id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Lists the agent programs, with their accounts.
#[utoipa::path(
    get, path = "/v1/runners", tag = "tasks",
    responses((status = 200, description = "OK", body = Page<Runner>)),
)]
async fn list_runners(State(engine): State<Engine>) -> Answer<Page<Runner>> {
    Ok(Json(engine.runners().await?))
}
