package tenon

import (
	"context"
	"iter"

	pb "tenon/sdk/gen/tenon/v1"
)

// CreateTemplate makes one for items of the type "node" or "edge". It needs a name.
func (g Graph) CreateTemplate(ctx context.Context, itemType string, fields TemplateFields) (Template, error) {
	schema, err := encodeArgument("The schema", fields.Schema)
	if err != nil {
		return Template{}, err
	}
	return converting(toTemplate)(g.rpc.CreateTemplate(ctx, &pb.CreateTemplateRequest{
		Name: fields.Name, Type: itemType, Description: fields.Description, SchemaJson: schema, StackId: g.stackID,
	}))
}

// GetTemplate gives nil when there is none to be seen.
func (g Graph) GetTemplate(ctx context.Context, id string) (*Template, error) {
	return first(g.GetTemplates(ctx, id))
}

// GetTemplates gives them in the order asked for, less those that do not exist.
func (g Graph) GetTemplates(ctx context.Context, ids ...string) ([]Template, error) {
	found, err := g.rpc.GetTemplates(ctx, &pb.GetGraphItemsRequest{Ids: ids, StackId: g.stackID})
	return convertAll(found.GetTemplates(), toTemplate), err
}

// UpdateTemplate gives the template as it is now. Only its source and the operator may.
func (g Graph) UpdateTemplate(ctx context.Context, id string, fields TemplateFields) (Template, error) {
	schema, err := encodeArgument("The schema", fields.Schema)
	if err != nil {
		return Template{}, err
	}
	return converting(toTemplate)(g.rpc.UpdateTemplate(ctx, &pb.UpdateTemplateRequest{
		Id: id, Name: optional(fields.Name), Description: optional(fields.Description),
		SchemaJson: optional(schema), StackId: g.stackID,
	}))
}

// DeleteTemplate deletes one that is in use only by force. What used it then has no template.
func (g Graph) DeleteTemplate(ctx context.Context, id string, force bool) error {
	_, err := g.rpc.DeleteTemplate(ctx, &pb.DeleteTemplateRequest{Id: id, Force: force, StackId: g.stackID})
	return err
}

// ListTemplates gives the templates that pass the filter.
func (g Graph) ListTemplates(ctx context.Context, filter TemplateFilter) iter.Seq2[Template, error] {
	return paged(toTemplate, func(token string) ([]*pb.Template, string, error) {
		page, err := g.rpc.ListTemplates(ctx, &pb.ListTemplatesRequest{Type: optional(filter.Type), StackId: g.stackID, PageToken: token})
		return page.GetTemplates(), page.GetNextPageToken(), err
	})
}

// CountTemplates counts the templates that pass the filter.
func (g Graph) CountTemplates(ctx context.Context, filter TemplateFilter) (int, error) {
	counted, err := g.rpc.CountTemplates(ctx, &pb.CountTemplatesRequest{Type: optional(filter.Type), StackId: g.stackID})
	return int(counted.GetCount()), err
}
