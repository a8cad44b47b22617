use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use nightdesk_engine::Engine;
use nightdesk_mobile_schema::{
    Device, DeviceId, Me, NewPairing, Page, Paging, Paired, Pairing, Redeem,
};
use nightdesk_rules::Invalid;

use super::table::{Routes, routes};
use crate::extract::{Body, FROM_ANYONE, Path, Query};
use crate::refusal::{Answer, Refused};

pub(super) fn router() -> Routes {
    routes![get_me, sign_out, list_devices, revoke_device, offer_pairing]
}

pub(super) fn without_token() -> Routes {
    routes![redeem_pairing]
}

/// The device that is asking.
pub(super) fn own_device(me: Me) -> Result<DeviceId, nightdesk_engine::Error> {
    let device = me
        .device
        .ok_or_else(|| Invalid::new("the owner's token is no device", "use a paired device's"))?;
    Ok(device.id)
}

/// Says who the token belongs to.
#[utoipa::path(
    get, path = "/v1/me", tag = "devices",
    responses((status = 200, description = "OK", body = Me)),
)]
async fn get_me(Extension(me): Extension<Me>) -> Answer<Me> {
    Ok(Json(me))
}

/// Revokes the device that asks.
#[utoipa::path(
    delete, path = "/v1/me", tag = "devices",
    responses((status = 204, description = "Done")),
)]
async fn sign_out(
    State(engine): State<Engine>,
    Extension(me): Extension<Me>,
) -> Result<StatusCode, Refused> {
    engine.revoke_device(own_device(me)?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Lists the paired devices.
#[utoipa::path(
    get, path = "/v1/devices", tag = "devices",
    params(Paging),
    responses((status = 200, description = "OK", body = Page<Device>)),
)]
async fn list_devices(
    State(engine): State<Engine>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Device>> {
    Ok(Json(engine.devices(paging).await?))
}

/// Revokes a device.
#[utoipa::path(
    delete, path = "/v1/devices/{id}", tag = "devices",
    params(("id" = DeviceId, Path)),
    responses((status = 204, description = "Done")),
)]
async fn revoke_device(
    State(engine): State<Engine>,
    Path(id): Path<DeviceId>,
) -> Result<StatusCode, Refused> {
    engine.revoke_device(id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Makes a code that pairs one device within ten minutes.
#[utoipa::path(
    post, path = "/v1/pairings", tag = "devices",
    request_body = Option<NewPairing>,
    responses((status = 200, description = "OK", body = Pairing)),
)]
async fn offer_pairing(
    State(engine): State<Engine>,
    Extension(me): Extension<Me>,
    Body(request): Body<NewPairing>,
) -> Answer<Pairing> {
    Ok(Json(engine.offer_pairing(request, me.device.map(|device| device.id))))
}

/// Trades a code for a device's token. It takes no token.
#[utoipa::path(
    post, path = "/v1/pairings/redeem", tag = "devices",
    request_body = Redeem, security(()),
    responses((status = 200, description = "OK", body = Paired)),
)]
async fn redeem_pairing(
    State(engine): State<Engine>,
    Body(request): Body<Redeem, FROM_ANYONE>,
) -> Answer<Paired> {
    Ok(Json(engine.redeem_pairing(request).await?))
}
