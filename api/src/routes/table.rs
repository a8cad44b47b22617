//! Routes together with their descriptions.
//!
//! A description is made only when it is asked for. Making them all at start-up, as an
//! [`OpenApiRouter`] does, would leave the idle daemon megabytes larger.

use axum::Router;
use axum::handler::Handler;
use axum::routing::on;
use nightdesk_engine::Engine;
use utoipa::openapi::OpenApi;
use utoipa_axum::PathItemExt;
use utoipa_axum::router::{OpenApiRouter, UtoipaMethodRouter};

type Describe = fn() -> UtoipaMethodRouter<Engine>;

#[derive(Default)]
pub(super) struct Routes {
    pub router: Router<Engine>,
    descriptions: Vec<Describe>,
}

impl Routes {
    pub fn with<Annotation: utoipa::Path, Extractors: 'static>(
        mut self,
        handler: impl Handler<Extractors, Engine>,
        describe: Describe,
    ) -> Self {
        for method in Annotation::methods() {
            let served = on(method.to_method_filter(), handler.clone());
            self.router = self.router.route(&Annotation::path(), served);
        }
        self.descriptions.push(describe);
        self
    }

    pub fn and(mut self, more: Self) -> Self {
        self.descriptions.extend(more.descriptions);
        Self { router: self.router.merge(more.router), ..self }
    }

    pub fn describe(self, base: OpenApi) -> OpenApi {
        let described = self.descriptions.into_iter().map(|describe| describe());
        described.fold(OpenApiRouter::with_openapi(base), OpenApiRouter::routes).into_openapi()
    }
}

/// The [`Routes`] of handlers that have a `#[utoipa::path]`.
macro_rules! routes {
    ($($handler:ident),+ $(,)?) => {
        pastey::paste! {
            Routes::default()
                $(.with::<[<__path_ $handler>], _>($handler, || utoipa_axum::routes!($handler)))+
        }
    };
}
pub(super) use routes;
