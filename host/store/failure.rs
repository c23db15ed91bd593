//! Tells from a failed request what went wrong, and whether another try could help.
//!
//! Only this file depends on the library's wording.

use std::error::Error;
use std::io;

/// What a failed request means to the caller.
pub struct Diagnosis {
    /// S3's own explanation if it gave one, and otherwise the text of the root cause.
    pub message: String,
    /// True if the store rejected the request with status 400, 401, 403 or 404.
    pub is_permanent: bool,
}

/// Classifies an error.
///
/// The library has no variant for status 400, reports every failed listing as `Generic`, and keeps
/// the type that holds the status and the body private. Those can only be read from its message.
pub fn diagnose(error: &object_store::Error) -> Diagnosis {
    use object_store::Error::{NotFound, PermissionDenied, Unauthenticated};
    const PERMANENT_STATUSES: [&str; 4] = ["400 Bad", "401 Unauth", "403 Forbidden", "404 Not"];

    let cause = root_cause(error).to_string();
    let is_permanent = match error {
        NotFound { .. } | PermissionDenied { .. } | Unauthenticated { .. } => true,
        _ => PERMANENT_STATUSES
            .iter()
            .any(|status| cause.contains(status)),
    };
    // S3 explains an error in the response's XML body.
    let message = match cause.split_once("<Message>") {
        Some((_, rest)) => rest.split('<').next().unwrap_or_default().into(),
        None => cause,
    };
    Diagnosis {
        message,
        is_permanent,
    }
}

/// Whether a request failed because its range starts past the end of the object.
pub fn is_past_the_end(error: &object_store::Error) -> bool {
    let cause = root_cause(error).to_string();
    cause.contains("416 Range") || cause.contains("Wanted range starting at")
}

pub fn os_error_code(error: &object_store::Error) -> Option<i32> {
    root_cause(error)
        .downcast_ref::<io::Error>()?
        .raw_os_error()
}

fn root_cause<'a>(mut error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    while let Some(source) = error.source() {
        error = source;
    }
    error
}

#[cfg(test)]
mod tests {
    use futures_util::TryStreamExt;
    use object_store::aws::AmazonS3Builder;
    use object_store::client::{
        HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService,
    };
    use object_store::{ClientOptions, ObjectStore, ObjectStoreExt, RetryConfig};

    use super::*;
    use crate::runtime::StoreRuntime;

    /// An HTTP client that answers every request with an S3 error of this status, without a socket.
    #[derive(Clone, Copy, Debug)]
    struct FailingS3(u16);

    #[async_trait::async_trait]
    impl HttpService for FailingS3 {
        async fn call(&self, _request: HttpRequest) -> Result<HttpResponse, HttpError> {
            let body = String::from("<Error><Code>X</Code><Message>Not today</Message></Error>");
            let mut response = HttpResponse::new(body.into());
            *response.status_mut() = self.0.try_into().unwrap();
            Ok(response)
        }
    }

    impl HttpConnector for FailingS3 {
        fn connect(&self, _options: &ClientOptions) -> object_store::Result<HttpClient> {
            Ok(HttpClient::new(*self))
        }
    }

    /// Returns the library's errors for a write and for a listing that get this status.
    fn errors_for(status: u16) -> [object_store::Error; 2] {
        let store = AmazonS3Builder::new()
            .with_http_connector(FailingS3(status))
            .with_endpoint("https://s3.invalid")
            .with_bucket_name("bucket")
            .with_access_key_id("id")
            .with_secret_access_key("secret")
            .with_retry(RetryConfig {
                max_retries: 0,
                ..RetryConfig::default()
            })
            .build()
            .unwrap();
        StoreRuntime::start().unwrap().block_on(async {
            let write = store.put(&"name".into(), "content".into()).await;
            let list = store.list(None).try_collect::<Vec<_>>().await;
            [write.unwrap_err(), list.unwrap_err()]
        })
    }

    #[test]
    fn a_rejection_is_permanent_and_has_the_stores_own_message() {
        for status in [400, 401, 403, 404] {
            for error in errors_for(status) {
                let diagnosis = diagnose(&error);
                assert!(diagnosis.is_permanent, "{error}");
                assert_eq!(diagnosis.message, "Not today");
            }
        }
    }

    #[test]
    fn a_range_past_the_end_is_recognised() {
        assert!(errors_for(416).iter().all(is_past_the_end));
        assert!(!errors_for(500).iter().any(is_past_the_end));
    }

    #[test]
    fn other_failures_are_worth_retrying() {
        for status in [408, 409, 429, 500, 503] {
            for error in errors_for(status) {
                assert!(!diagnose(&error).is_permanent, "{error}");
            }
        }
    }
}
