//! What a crawl tells of itself: its report, its progress, its charts and its summary at the end.

mod bottleneck;
mod cluster_report;
mod monitor;
mod report;
mod summary;

pub use bottleneck::{Bottleneck, BottleneckKind};
pub use monitor::{Backpressure, Charts, Monitor};
pub use report::{HostsReport, NodeReport, Phase, PluginReport, Rates, Refusal, Report};
pub use summary::{Progress, RenderCounts, StopReason, Summary, SummaryDetails};
