package tenon

import (
	"context"
	"io"

	pb "tenon/sdk/gen/tenon/v1"
)

// Workflows runs workflows, which a plugin needs the tools.call permission for.
// A run is durable: ending ctx leaves it going, as an operation of the kind "workflow".
type Workflows struct {
	rpc     pb.WorkflowServiceClient
	stackID *string
}

// Workflows gives the ways to run one.
func (s Services) Workflows() Workflows {
	return Workflows{pb.NewWorkflowServiceClient(s.channel), s.stackID}
}

// Run runs an added workflow to its end, and gives its failure or decodes its output.
// The input and output are as for [Services.CallTool].
func (w Workflows) Run(ctx context.Context, name string, input, output any) error {
	return w.run(ctx, &pb.RunWorkflowRequest{Workflow: &pb.RunWorkflowRequest_Name{Name: name}}, input, output)
}

// RunYAML is [Workflows.Run] for the text of a workflow, which need not have been added.
func (w Workflows) RunYAML(ctx context.Context, yaml string, input, output any) error {
	source := &pb.RunWorkflowRequest_Source{Source: &pb.WorkflowSource{Yaml: yaml}}
	return w.run(ctx, &pb.RunWorkflowRequest{Workflow: source}, input, output)
}

func (w Workflows) run(ctx context.Context, request *pb.RunWorkflowRequest, input, output any) (err error) {
	request.StackId = w.stackID
	if request.InputJson, err = encodeArgument("The input", input); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	events, err := w.rpc.RunWorkflow(ctx, request)
	var event *pb.RunWorkflowResponse
	for err == nil && event.GetEnded() == nil {
		event, err = events.Recv()
	}
	if err == io.EOF {
		return &Error{Code: Unavailable, Message: "The broker did not say how the run ended", MayHaveRun: true}
	} else if err != nil {
		return err
	}
	run := event.GetEnded()
	if run.State == "succeeded" {
		return decodeOutput(run.Name, document{text: run.OutputJson}, output)
	} else if run.Failure != nil {
		return fromFailure(run.Failure)
	}
	return Errorf(Unknown, "The run ended as %s", run.State)
}
