//! The members for the graph, through its stub.

use serde_json::{Value, json};
use tenon_sdk::proto::{Edge, Node, Subgraph, Template};
use tenon_sdk::{Client, Code, Error};

use crate::{Args, all_pages, each, fields, parsed, request, unknown};

pub async fn invoke(client: &Client, member: &str, args: &Args) -> Result<Value, Error> {
    match call(client, member, args).await {
        Err(error)
            if error.code == Code::NotFound
                && matches!(member, "get_node" | "get_edge" | "get_template") =>
        {
            Ok(Value::Null)
        }
        outcome => outcome,
    }
}

async fn call(client: &Client, member: &str, args: &Args) -> Result<Value, Error> {
    let mut graph = client.graph_service();
    macro_rules! rpc {
        ($method:ident($message:ident $($rest:tt)*)) => {
            graph.$method(request!($message, args, stack_id $($rest)*)).await?.into_inner()
        };
    }
    macro_rules! list {
        ($method:ident($message:ident $($rest:tt)*).$items:ident) => {
            all_pages!(graph.$method(request!($message, args, stack_id $($rest)*)).$items)
        };
    }
    let (properties, schema) = (args.json("properties"), args.json("schema"));
    Ok(match member {
        "create_node" => node(rpc! {
            create_node(CreateNodeRequest, label, template_id; properties_json: properties.unwrap_or_default())
        }),
        "get_node" => node(rpc! { get_node(GetGraphItemRequest, id) }),
        "get_nodes" => each(rpc! { get_nodes(GetGraphItemsRequest, ids) }.nodes, node),
        "update_node" => node(rpc! {
            update_node(UpdateNodeRequest, id, label, template_id; properties_json: properties)
        }),
        "delete_node" => nothing(rpc! { delete_node(DeleteGraphItemRequest, id) }),
        "list_nodes" => each(
            list! { list_nodes(ListNodesRequest, label, template_id).nodes },
            node,
        ),
        "count_nodes" => json!(rpc! { count_nodes(CountNodesRequest, label, template_id) }.count),

        "create_edge" => edge(rpc! {
            create_edge(CreateEdgeRequest, source_node_id, target_node_id, label, template_id;
                properties_json: properties.unwrap_or_default())
        }),
        "get_edge" => edge(rpc! { get_edge(GetGraphItemRequest, id) }),
        "get_edges" => each(rpc! { get_edges(GetGraphItemsRequest, ids) }.edges, edge),
        "update_edge" => edge(rpc! {
            update_edge(UpdateEdgeRequest, id, label, template_id; properties_json: properties)
        }),
        "delete_edge" => nothing(rpc! { delete_edge(DeleteGraphItemRequest, id) }),
        "list_edges" => {
            let edges = list! {
                list_edges(ListEdgesRequest, label, template_id, source_node_id, target_node_id).edges
            };
            each(edges, edge)
        }
        "count_edges" => {
            let counted = rpc! {
                count_edges(CountEdgesRequest, label, template_id, source_node_id, target_node_id)
            };
            json!(counted.count)
        }

        "create_template" => template(rpc! {
            create_template(CreateTemplateRequest, name, description;
                r#type: args.get("type"), schema_json: schema.unwrap_or_default())
        }),
        "get_template" => template(rpc! { get_template(GetGraphItemRequest, id) }),
        "get_templates" => {
            let page = rpc! { get_templates(GetGraphItemsRequest, ids) };
            each(page.templates, template)
        }
        "update_template" => template(rpc! {
            update_template(UpdateTemplateRequest, id, name, description; schema_json: schema)
        }),
        "delete_template" => nothing(rpc! { delete_template(DeleteTemplateRequest, id, force) }),
        "list_templates" => {
            let templates =
                list! { list_templates(ListTemplatesRequest; r#type: args.get("type")).templates };
            each(templates, template)
        }
        "count_templates" => {
            let counted = rpc! { count_templates(CountTemplatesRequest; r#type: args.get("type")) };
            json!(counted.count)
        }

        "neighbours" => subgraph(rpc! {
            get_neighbours(GetNeighboursRequest, node_id, depth, direction, limit)
        }),
        "shortest_path" => subgraph(rpc! {
            find_shortest_path(FindShortestPathRequest, from_node_id, to_node_id, direction)
        }),
        _ => return Err(unknown(member)),
    })
}

fn nothing<T>(_response: T) -> Value {
    Value::Null
}

fn node(node: Node) -> Value {
    fields!(node, id, label, template_id, source; "properties": parsed(&node.properties_json))
}

fn edge(edge: Edge) -> Value {
    fields!(edge, id, label, template_id, source, source_node_id, target_node_id;
        "properties": parsed(&edge.properties_json))
}

fn template(template: Template) -> Value {
    fields!(template, id, name, description, is_system, source;
        "type": template.r#type, "schema": parsed(&template.schema_json))
}

fn subgraph(found: Subgraph) -> Value {
    fields!(found, truncated; "nodes": each(found.nodes, node), "edges": each(found.edges, edge))
}
