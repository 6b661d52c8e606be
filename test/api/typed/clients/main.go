// Calls tools through the code that protoc made from `tenon tools --proto`, and prints what they gave.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/structpb"

	"tenon/tools"
)

func must[Value any](value Value, err error) Value {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	conn := must(grpc.NewClient(os.Getenv("TENON_ADDRESS"), grpc.WithTransportCredentials(insecure.NewCredentials())))
	ctx := metadata.AppendToOutgoingContext(context.Background(), "authorization", "Bearer "+os.Getenv("TENON_TOKEN"))

	shelf := tools.NewShelfClient(conn)
	book := must(shelf.Finish(ctx, &tools.Shelf_FinishRequest{Title: new("Go"), Rating: new(int64(4))})).GetBook()
	fmt.Println(book.GetTitle(), book.GetRating(), book.Author != nil)

	sources := tools.NewSourcesClient(conn)
	claim := must(sources.Claim(ctx, &tools.Sources_ClaimRequest{Source: new("go.example"), Statement: new("It rains")}))
	record := must(sources.Settle(ctx, &tools.Sources_SettleRequest{Claim: claim.Claim, Held: new(false)}))
	fmt.Println(record.GetDomain(), record.GetFailed())

	file := &tools.Checksum_Sha256Request{Path: &os.Args[1]}
	fmt.Println(must(tools.NewChecksumClient(conn).Sha256(ctx, file)).GetBytes())

	values := must(structpb.NewStruct(map[string]any{"name": "world"}))
	template := &tools.Template_RenderRequest{Template: new("Hello, {{ name }}"), Values: values}
	fmt.Println(must(tools.NewTemplateClient(conn).Render(ctx, template)).GetText())

	addends := &tools.Everything_GetSumKebabRequest{A: new(0.0), B: new(2.5)}
	fmt.Println(must(tools.NewEverythingClient(conn).GetSumKebab(ctx, addends)).AsMap()["text"])

	_, err := shelf.Add(ctx, &tools.Shelf_AddRequest{})
	fmt.Println(status.Convert(err).Message())
}
