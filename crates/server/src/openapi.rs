//! Declaring a route and its OpenAPI 3.1 description together, so that neither can be forgotten.

use std::sync::Arc;

use askbridge_api::{AskView, Problem};
use askbridge_core::EventKind;
use axum::body::Bytes;
use axum::handler::Handler;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::{self, MethodRouter};
use axum::{Extension, Router};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

use crate::Server;

const JSON: &str = "application/json";

/// The routes so far, and their description.
pub struct Routes {
    router: Router<Arc<Server>>,
    paths: Value,
    schemas: Schemas,
}

/// The description of one route.
pub struct Operation<'a> {
    described: &'a mut Value,
    schemas: &'a mut Schemas,
}

/// Separate schema generators for requests and responses, because an `Option` may be left out of a
/// request but is always present in a response.
struct Schemas {
    requests: SchemaGenerator,
    responses: SchemaGenerator,
}

#[derive(Clone)]
pub struct Document(Bytes);

pub async fn serve(Extension(Document(document)): Extension<Document>) -> impl IntoResponse {
    ([(CONTENT_TYPE, JSON)], document)
}

impl Routes {
    pub fn new() -> Self {
        let mut settings = SchemaSettings::draft2020_12();
        settings.definitions_path = "/components/schemas".into();
        Self {
            router: Router::new(),
            paths: json!({}),
            schemas: Schemas {
                requests: settings.clone().for_deserialize().into_generator(),
                responses: settings.for_serialize().into_generator(),
            },
        }
    }

    pub fn get<T: 'static>(
        &mut self,
        path: &str,
        handler: impl Handler<T, Arc<Server>>,
    ) -> Operation<'_> {
        self.add(path, "get", routing::get(handler))
    }

    pub fn post<T: 'static>(
        &mut self,
        path: &str,
        handler: impl Handler<T, Arc<Server>>,
    ) -> Operation<'_> {
        self.add(path, "post", routing::post(handler))
    }

    fn add(&mut self, path: &str, verb: &str, handler: MethodRouter<Arc<Server>>) -> Operation<'_> {
        self.router = std::mem::take(&mut self.router).route(path, handler);
        let described = &mut self.paths[path][verb];
        *described = json!({"parameters": [], "security": []});
        Operation {
            described,
            schemas: &mut self.schemas,
        }
    }

    pub fn into_router(mut self) -> Router<Arc<Server>> {
        let webhooks = webhooks(&mut self.schemas.responses);
        let mut schemas = self.schemas.requests.take_definitions(true);
        schemas.extend(self.schemas.responses.take_definitions(true));
        let document = json!({
            "openapi": "3.1.0",
            "info": {
                "title": "askbridge",
                "version": env!("CARGO_PKG_VERSION"),
                "description": "An agent asks, people answer, and the agent gets one validated \
                    answer. Only the status `answered` means that a permitted person answered.",
            },
            "paths": self.paths,
            "webhooks": webhooks,
            "components": {
                "schemas": schemas,
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            },
        });
        self.router
            .layer(Extension(Document(document.to_string().into())))
    }
}

impl Operation<'_> {
    /// Sets the operation's id and summary. Generated clients name their methods after `id`.
    pub fn named(self, id: &str, summary: &str) -> Self {
        self.described["operationId"] = id.into();
        self.described["summary"] = summary.into();
        self
    }

    /// Declares that the route needs a token and reads the store. `whose` completes "Takes …
    /// token", as "an agent's" does.
    pub fn token(self, whose: &str) -> Self {
        self.described["description"] = format!("Takes {whose} token.").into();
        self.described["security"] = json!([{"token": []}]);
        self.problem(401, "The token is missing or unknown")
            .problem(403, "This token may not do this")
            .problem(429, "The caller sends too fast; try again")
            .problem(
                503,
                "The store is unavailable or full, or the node is busy; try again",
            )
    }

    pub fn path(self, name: &str, about: &str) -> Self {
        self.parameter("path", name, json!({"type": "string"}), about)
    }

    pub fn query(self, name: &str, schema: Value, about: &str) -> Self {
        self.parameter("query", name, schema, about).invalid()
    }

    pub fn header(self, name: &str, schema: Value, about: &str) -> Self {
        self.parameter("header", name, schema, about).invalid()
    }

    pub fn body<T: JsonSchema>(self) -> Self {
        let described = self.optional_body::<T>();
        described.described["requestBody"]["required"] = true.into();
        described
    }

    pub fn optional_body<T: JsonSchema>(self) -> Self {
        let schema = self.schemas.requests.subschema_for::<T>();
        self.described["requestBody"] = json!({"content": {JSON: {"schema": schema}}});
        self.reads_a_body()
    }

    pub fn file_body(self) -> Self {
        let content =
            json!({"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}});
        self.described["requestBody"] = json!({"required": true, "content": content});
        self.reads_a_body()
    }

    fn reads_a_body(self) -> Self {
        self.problem(408, "The body never arrived")
            .problem(413, "The body is too large")
            .invalid()
    }

    /// Declares a JSON response. A second type for the same status becomes an alternative to the
    /// first.
    pub fn json<T: JsonSchema>(self, status: u16, about: &str) -> Self {
        self.typed::<T>(status, JSON, about)
    }

    pub fn problem(self, status: u16, about: &str) -> Self {
        self.typed::<Problem>(status, "application/problem+json", about)
    }

    /// Declares a response that is text or a file.
    pub fn raw(self, status: u16, media_type: &str, about: &str) -> Self {
        self.typed::<String>(status, media_type, about)
    }

    pub fn empty(self, status: u16, about: &str) -> Self {
        self.described["responses"][status.to_string()]["description"] = about.into();
        self
    }

    /// Tells generators that the response's `id` is the `{id}` of these operations.
    pub fn leads_to(self, status: u16, pointer: &str, operations: &[&str]) -> Self {
        let parameters = json!({"id": format!("$response.body#{pointer}")});
        for id in operations {
            self.described["responses"][status.to_string()]["links"][id] =
                json!({"operationId": id, "parameters": parameters});
        }
        self
    }

    fn invalid(self) -> Self {
        self.problem(422, "The input has mistakes, all listed in `errors`")
    }

    fn parameter(self, place: &str, name: &str, schema: Value, about: &str) -> Self {
        if let Some(parameters) = self.described["parameters"].as_array_mut() {
            parameters.push(json!({
                "name": name,
                "in": place,
                "required": place == "path",
                "description": about,
                "schema": schema,
            }));
        }
        self
    }

    fn typed<T: JsonSchema>(self, status: u16, media_type: &str, about: &str) -> Self {
        let added = self.schemas.responses.subschema_for::<T>().to_value();
        let response = &mut self.described["responses"][status.to_string()];
        let schema = &mut response["content"][media_type]["schema"];
        *schema = match schema.take() {
            earlier if earlier.is_null() || earlier == added => added,
            earlier => json!({"anyOf": [earlier, added]}),
        };
        self.empty(status, about)
    }
}

/// Describes the requests that the bridge sends to an agent's `webhook`.
fn webhooks(schemas: &mut SchemaGenerator) -> Value {
    let headers = ["webhook-id", "webhook-timestamp", "webhook-signature"].map(
        |name| json!({"name": name, "in": "header", "required": true, "schema": {"type": "string"}}),
    );
    let ask = schemas.subschema_for::<AskView>();
    let describe = |kind: EventKind| {
        let body = json!({
            "type": "object",
            "required": ["type", "timestamp", "data"],
            "properties": {
                "type": {"const": kind.name()},
                "timestamp": {"type": "string", "format": "date-time"},
                "data": ask,
            },
        });
        let post = json!({
            "summary": if kind.is_basic() { "A Standard Webhook, sent at least once" } else { "A Standard Webhook, sent at least once if `types` is `all`" },
            "parameters": headers,
            "requestBody": {"required": true, "content": {JSON: {"schema": body}}},
            "responses": {"2XX": {"description": "Received. Anything else is a failure"}},
        });
        (kind.name(), json!({"post": post}))
    };
    EventKind::ALL.into_iter().map(describe).collect()
}
