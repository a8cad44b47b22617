//! The parts of the OpenAPI description that do not come from the route annotations.

use nightdesk_mobile_schema::{ApnsPayload, Changed, Refusal, Shelf, WebPushPayload};
use utoipa::openapi::security::{HttpAuthScheme, HttpBuilder, SecurityScheme};
use utoipa::openapi::{Content, OpenApi, Ref, ResponseBuilder};

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "Nightdesk", description = "Starts coding agents when something happens."),
    components(schemas(ApnsPayload, Changed, Refusal, Shelf, WebPushPayload)),
    security(("token" = [])),
)]
pub(crate) struct Base;

/// Adds what all routes have in common: bearer authentication and the error response.
pub(crate) fn add_common_parts(mut api: OpenApi) -> OpenApi {
    let bearer = SecurityScheme::Http(HttpBuilder::new().scheme(HttpAuthScheme::Bearer).build());
    api.components.get_or_insert_default().add_security_scheme("token", bearer);
    let error_response = ResponseBuilder::new()
        .description("An error. `code` identifies its kind.")
        .content("application/problem+json", Content::new(Some(Ref::from_schema_name("Refusal"))))
        .build();
    for path in api.paths.paths.values_mut() {
        let methods =
            [&mut path.get, &mut path.put, &mut path.post, &mut path.patch, &mut path.delete];
        for operation in methods.into_iter().flatten() {
            operation.responses.responses.insert("default".into(), error_response.clone().into());
        }
    }
    api
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_committed_description_is_up_to_date() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../mobile-schema/openapi.json");
        let generated = crate::routes::description().to_pretty_json().unwrap() + "\n";
        if std::env::var_os("UPDATE_OPENAPI").is_some() {
            std::fs::write(path, &generated).unwrap();
        }
        let committed = std::fs::read_to_string(path).unwrap();
        assert!(
            committed == generated,
            "run `UPDATE_OPENAPI=1 cargo test --workspace --lib openapi`"
        );

        let api: serde_json::Value = serde_json::from_str(&generated).unwrap();
        for reference in generated.split("\"$ref\": \"#").skip(1) {
            let pointer = reference.split('"').next().unwrap();
            assert!(api.pointer(pointer).is_some(), "{pointer} is not described");
        }
    }
}
