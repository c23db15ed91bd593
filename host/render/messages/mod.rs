//! The messages of the Chrome DevTools Protocol (CDP) that this crate uses.
//!
//! Each type has only the fields that we send or read. Other fields in what the browser sends are
//! ignored, so a newer browser may add some.

use crawlhost_util::format::clip;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The parameters of a method that the browser can be asked to run.
///
/// They must serialise as a JSON object, so a command without parameters is `struct Name {}`.
pub trait CdpCommand: Serialize {
    const METHOD: &'static str;
    type Response: DeserializeOwned;
}

/// Implements [`CdpCommand`] for each `type: method => response`.
macro_rules! commands {
    ($($command:ty: $method:literal => $response:ty,)*) => {
        $(impl CdpCommand for $command {
            const METHOD: &'static str = $method;
            type Response = $response;
        })*
    };
}

commands! {
    GetVersion: "Browser.getVersion" => IgnoredAny,
    CloseBrowser: "Browser.close" => IgnoredAny,
    SetDownloadBehavior<'_>: "Browser.setDownloadBehavior" => IgnoredAny,
    CreateBrowserContext: "Target.createBrowserContext" => CreatedBrowserContext,
    DisposeBrowserContext<'_>: "Target.disposeBrowserContext" => IgnoredAny,
    CreateTarget<'_>: "Target.createTarget" => CreatedTarget,
    AttachToTarget<'_>: "Target.attachToTarget" => AttachedTarget,
    EnableInspector: "Inspector.enable" => IgnoredAny,
    EnablePage: "Page.enable" => IgnoredAny,
    EnableRuntime: "Runtime.enable" => IgnoredAny,
    AddScript: "Page.addScriptToEvaluateOnNewDocument" => IgnoredAny,
    HandleDialog: "Page.handleJavaScriptDialog" => IgnoredAny,
    Navigate<'_>: "Page.navigate" => Navigated,
    CreateIsolatedWorld<'_>: "Page.createIsolatedWorld" => CreatedWorld,
    Evaluate<'_>: "Runtime.evaluate" => Evaluated,
    SetViewport: "Emulation.setDeviceMetricsOverride" => IgnoredAny,
    GetLayoutMetrics: "Page.getLayoutMetrics" => LayoutMetrics,
    CaptureScreenshot: "Page.captureScreenshot" => CapturedScreenshot,
    EnableFetch: "Fetch.enable" => IgnoredAny,
    FailRequest: "Fetch.failRequest" => IgnoredAny,
    FulfillRequest<'_>: "Fetch.fulfillRequest" => IgnoredAny,
}

/// The event for an `alert`, `confirm`, `prompt` or `beforeunload` dialog.
pub const DIALOG_OPENING: &str = "Page.javascriptDialogOpening";
/// The event whose parameters are a [`NavigationRequested`].
pub const NAVIGATION_REQUESTED: &str = "Page.frameRequestedNavigation";
/// The event whose parameters are an [`ExceptionThrown`].
pub const EXCEPTION_THROWN: &str = "Runtime.exceptionThrown";
/// The event for a tab that has left its document.
pub const CONTEXTS_CLEARED: &str = "Runtime.executionContextsCleared";
/// The event for a tab whose process has died.
pub const TARGET_CRASHED: &str = "Inspector.targetCrashed";
/// The event whose parameters are a [`RequestPaused`].
pub const REQUEST_PAUSED: &str = "Fetch.requestPaused";

/// Identifies a paused request.
#[derive(Debug, Deserialize, Serialize)]
pub struct RequestId(String);

/// Identifies a JavaScript context in a tab.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct ExecutionContextId(i64);

#[derive(Serialize)]
pub struct GetVersion {}

#[derive(Serialize)]
pub struct CloseBrowser {}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SetDownloadBehavior<'a> {
    pub behavior: DownloadBehavior,
    pub browser_context_id: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum DownloadBehavior {
    Deny,
}

/// Creates a browser context: a set of cookies and storage, like that of a private window.
#[derive(Serialize)]
pub struct CreateBrowserContext {}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CreatedBrowserContext {
    pub browser_context_id: String,
}

/// Deletes a browser context, and closes its tabs.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DisposeBrowserContext<'a> {
    pub browser_context_id: &'a str,
}

/// Opens a tab.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CreateTarget<'a> {
    pub url: &'a str,
    pub width: u32,
    pub height: u32,
    pub browser_context_id: &'a str,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CreatedTarget {
    pub target_id: String,
}

/// Starts a session, through which commands reach one tab.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AttachToTarget<'a> {
    pub target_id: &'a str,
    /// Whether the session's messages are ordinary ones with a `sessionId`, and not wrapped.
    pub flatten: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AttachedTarget {
    pub session_id: String,
}

/// Turns on [`TARGET_CRASHED`].
#[derive(Serialize)]
pub struct EnableInspector {}

/// Turns on [`DIALOG_OPENING`] and [`NAVIGATION_REQUESTED`].
#[derive(Serialize)]
pub struct EnablePage {}

/// Turns on [`EXCEPTION_THROWN`] and [`CONTEXTS_CLEARED`].
#[derive(Serialize)]
pub struct EnableRuntime {}

/// Runs a script in each of the tab's documents, before that document's own.
#[derive(Serialize)]
pub struct AddScript {
    pub source: &'static str,
}

#[derive(Deserialize)]
pub struct DialogOpening {
    pub r#type: String,
}

/// Answers the open dialog with OK, or with Cancel.
#[derive(Serialize)]
pub struct HandleDialog {
    pub accept: bool,
}

#[derive(Deserialize)]
pub struct NavigationRequested {
    pub url: String,
    /// Such as `formSubmissionGet` or `anchorClick`.
    pub reason: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ExceptionThrown {
    pub exception_details: ExceptionDetails,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ExceptionDetails {
    /// Such as "Uncaught".
    pub text: String,
    pub exception: RemoteObject,
    /// That of the script.
    pub url: Option<String>,
    /// The first line is 0.
    pub line_number: i64,
}

impl ExceptionDetails {
    /// Returns the first line of what was thrown.
    pub fn message(&self) -> String {
        let RemoteObject { value, description } = &self.exception;
        let whole = description
            .as_deref()
            .or(value.as_str())
            .unwrap_or(&self.text);
        clip(whole.lines().next().unwrap_or_default(), 200).into()
    }
}

#[derive(Serialize)]
pub struct Navigate<'a> {
    pub url: &'a str,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Navigated {
    /// Present if the navigation failed.
    pub error_text: Option<String>,
}

/// Creates a JavaScript context that shares a frame's DOM, but none of its scripts' objects.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CreateIsolatedWorld<'a> {
    pub frame_id: &'a str,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CreatedWorld {
    pub execution_context_id: ExecutionContextId,
}

/// Runs a script.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Evaluate<'a> {
    pub expression: &'a str,
    /// `None` for the page's own context.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_id: Option<ExecutionContextId>,
    /// Whether the result comes as JSON, and not as a reference to an object.
    pub return_by_value: bool,
    pub await_promise: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Evaluated {
    pub result: RemoteObject,
    /// Present if the script threw.
    pub exception_details: Option<ExceptionDetails>,
}

/// A JavaScript value.
#[derive(Default, Deserialize)]
pub struct RemoteObject {
    /// For an error, its message and its stack.
    pub description: Option<String>,
    /// `Null` also for `undefined`.
    #[serde(default)]
    pub value: Value,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SetViewport {
    pub width: u32,
    pub height: u32,
    pub device_scale_factor: u32,
    pub mobile: bool,
}

#[derive(Serialize)]
pub struct GetLayoutMetrics {}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LayoutMetrics {
    pub css_content_size: ContentSize,
}

#[derive(Deserialize)]
pub struct ContentSize {
    pub height: f64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CaptureScreenshot {
    /// `png` or `jpeg`.
    pub format: &'static str,
    pub clip: Clip,
    pub capture_beyond_viewport: bool,
}

/// A part of a page, in CSS pixels.
#[derive(Serialize)]
pub struct Clip {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
    /// The picture's pixels for each CSS pixel.
    pub scale: f64,
}

#[derive(Deserialize)]
pub struct CapturedScreenshot {
    /// The picture, in Base64.
    pub data: String,
}

/// Pauses each request of the tab, and reports it with [`REQUEST_PAUSED`].
#[derive(Serialize)]
pub struct EnableFetch {}

/// Answers a paused request with a network error.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FailRequest {
    pub request_id: RequestId,
    pub error_reason: ErrorReason,
}

#[derive(Serialize)]
pub enum ErrorReason {
    Aborted,
    BlockedByClient,
}

/// Answers a paused request with a response.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FulfillRequest<'a> {
    pub request_id: RequestId,
    pub response_code: u16,
    pub response_phrase: &'a str,
    pub response_headers: Vec<HeaderEntry<'a>>,
    /// The body, in Base64.
    pub body: String,
}

#[derive(Serialize)]
pub struct HeaderEntry<'a> {
    pub name: &'a str,
    pub value: String,
}

/// The parameters of [`REQUEST_PAUSED`].
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RequestPaused {
    pub request_id: RequestId,
    pub request: NetworkRequest,
    pub frame_id: String,
    pub resource_type: ResourceType,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NetworkRequest {
    /// The URL, without its fragment.
    pub url: String,
    pub method: String,
    pub headers: Map<String, Value>,
    #[serde(default)]
    pub has_post_data: bool,
    /// The parts of the body.
    #[serde(default)]
    pub post_data_entries: Vec<PostDataEntry>,
}

#[derive(Deserialize)]
pub struct PostDataEntry {
    /// In Base64. Absent for a file or a stream.
    pub bytes: Option<String>,
}

/// What a page wants a request for.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
pub enum ResourceType {
    Document,
    Stylesheet,
    Image,
    Media,
    Font,
    Script,
    TextTrack,
    #[serde(rename = "XHR")]
    Xhr,
    Fetch,
    Preflight,
    EventSource,
    /// A beacon, or the `ping` of a link.
    Ping,
    /// The protocol's own `Other`, which covers icons and workers' scripts.
    Other,
    /// Any type that is not listed above, such as `Prefetch` or one that a newer browser has added.
    #[serde(other)]
    Unsupported,
}

/// The error that the browser returns in place of a command's result.
#[derive(Deserialize)]
pub struct CommandError {
    pub message: String,
}

#[cfg(test)]
mod tests;
