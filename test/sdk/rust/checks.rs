//! The tests of `plugin.rs`, through the test helper.

use serde_json::{Value, json};
use tenon_sdk::proto::{EmitEventRequest, ReadEventsRequest, RunPluginCommandRequest};
use tenon_sdk::testing::TestBroker;
use tenon_sdk::{Code, Error};

async fn start() -> TestBroker {
    TestBroker::start_with(".", &[("shade", json!("teal"))], &[("key", "sesame")]).await
}

async fn call(broker: &TestBroker, name: &str, input: Value) -> Result<Value, Error> {
    broker.call_tool(&format!("words.{name}"), input).await
}

#[tokio::test]
async fn values_and_schemas() {
    let broker = start().await;

    let chart = call(&broker, "chart", json!({ "numbers": [1, 2] })).await;
    let image = json!({ "type": "image", "mimeType": "image/png", "data": "AQID" });
    assert_eq!(chart, Ok(json!({ "mean": 1.5, "_content": [image] })));
    let error = call(&broker, "chart", json!({ "numbers": [] }))
        .await
        .unwrap_err();
    assert_eq!(error.code, Code::Internal);
    assert_eq!(error.violations[0].path, "/mean");

    let children = json!([{ "children": [{ "children": [] }] }]);
    let pruned = call(&broker, "prune", json!({ "children": children })).await;
    assert_eq!(pruned, Ok(json!({ "result": children })));

    let many = call(&broker, "zeros", json!({ "count": 10_002, "length": 3 })).await;
    assert!(many == Ok(json!({ "result": vec!["AAAA"; 10_002] })));
    let huge = call(
        &broker,
        "zeros",
        json!({ "count": 1, "length": 99_000_000 }),
    )
    .await;
    assert_eq!(
        huge.unwrap_err().message.split(';').next(),
        Some("The output has 132000015 bytes")
    );

    let yaml = r#"
        name: average
        steps: [{ id: chart, tool: words.chart, input: { numbers: "{{ inputs.numbers }}" } }]
        output: { mean: "{{ steps.chart.mean }}" }"#;
    let averaged = broker.run_workflow_yaml(yaml, json!({ "numbers": [2, 3] }));
    assert_eq!(averaged.await, Ok(json!({ "mean": 2.5 })));

    let ping = EmitEventRequest {
        name: "ping".into(),
        ..Default::default()
    };
    let emitted = broker.event_service().emit_event(ping).await.unwrap();
    let latest = ReadEventsRequest {
        types: vec!["*/ping".into()],
        last: 1,
        ..Default::default()
    };
    let batches = broker.event_service().read_events(latest).await.unwrap();
    let batch = batches.into_inner().message().await.unwrap().unwrap();
    assert_eq!(batch.events[0].cursor, emitted.into_inner().cursor);

    let error = call(&broker, "bare", json!({})).await.unwrap_err();
    assert_eq!(error.code, Code::NotFound);
    let log = broker.log().await;
    assert!(log.contains("words.bare is left out"), "{log}");
}

#[tokio::test]
async fn lifecycle_and_commands() {
    let broker = start().await;
    let seen = json!({ "secret": "sesame", "has_token": false, "saved": false });
    assert_eq!(call(&broker, "inspect", json!({})).await, Ok(seen));
    broker.restart().await;
    let seen = call(&broker, "inspect", json!({})).await.unwrap();
    assert_eq!(seen["saved"], true);
    assert!(broker.log().await.contains("shade teal"));

    let flooded = broker.run("flood", &[]).await.unwrap();
    assert!(flooded.stdout == "本".repeat(1_000_000));
    assert_eq!(flooded.exit_code, 3);

    let request = RunPluginCommandRequest {
        plugin: "words".into(),
        command: "listen".into(),
        args: Vec::new(),
        working_directory: "/".into(),
    };
    let opened = broker.admin_service().run_plugin_command(request).await;
    let mut events = opened.unwrap().into_inner();
    events.message().await.unwrap();
    drop(events);
    let interrupted = call(&broker, "interrupted", json!({})).await;
    assert_eq!(interrupted, Ok(json!({ "result": true })));

    let (client, home) = ((*broker).clone(), broker.home().to_owned());
    drop(broker);
    assert!(!home.exists());
    let error = client.list_tools(None).await.unwrap_err();
    assert_eq!(error.code, Code::Unavailable, "{error}");
}
