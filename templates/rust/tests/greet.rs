use serde_json::{Value, json};
use tenon_sdk::testing::TestBroker;

#[tokio::test]
async fn greets_by_name() {
    let broker = TestBroker::start(".").await;

    let input = json!({ "name": "Ada" });
    let output: Value = broker.call_tool("__NAME__.greet", input).await.unwrap();
    assert_eq!(output, json!({ "greeting": "Hello, Ada!" }));
}
