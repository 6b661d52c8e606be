package tenon

import (
	"context"
	"io"
	"iter"
	"strings"
	"time"

	pb "tenon/sdk/gen/tenon/v1"
)

const uploadPieceBytes = 1 << 20

// Imports turns files into chunks that [Services.Find] finds.
type Imports struct {
	rpc     pb.ImportServiceClient
	stackID *string
}

// Imports gives the stack's imported files.
func (s Services) Imports() Imports { return Imports{pb.NewImportServiceClient(s.channel), s.stackID} }

// A Document is an imported file.
type Document struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Format    string `json:"format"`
	SizeBytes int    `json:"size_bytes"`
	// State is "importing" or "ready".
	State      string `json:"state"`
	ChunkCount int    `json:"chunk_count"`
	// Source is who imported it.
	Source    string    `json:"source"`
	CreatedAt time.Time `json:"created_at"`
	// Warnings has a line for each thing that was left out, and for a table's header if it is not the first row.
	// It is one string so that documents can be compared with ==.
	Warnings string `json:"warnings,omitempty"`
}

// ImportOptions describe a file.
type ImportOptions struct {
	// Format is "text", "markdown", "mdx", "html", "csv", "json", "jsonl", "pdf", "docx" or "xlsx".
	// By default, the name's extension decides.
	Format string
	// Delimiter is the character between the cells of a CSV file. By default, the one that fits.
	Delimiter string
	// HeaderRow is the line or row that holds a table's headings, from 1, or 0 for none. If nil, it is found.
	HeaderRow *uint32
	// Encoding is that of text without a BOM, such as "windows-1252". By default, what HTML declares, or else UTF-8.
	Encoding string
}

// Add stores the file and queues its indexing. The operation's id is empty if the same content is ready already.
func (i Imports) Add(ctx context.Context, name string, content io.Reader, options ImportOptions) (document Document, operationID string, err error) {
	// An upload that fails here is cancelled, not closed, so that the broker never takes a part for the whole.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	upload, err := i.rpc.ImportDocument(ctx)
	if err != nil {
		return Document{}, "", err
	}
	piece := &pb.ImportDocumentRequest{
		Name: name, Format: options.Format, StackId: i.stackID,
		Delimiter: options.Delimiter, HeaderRow: options.HeaderRow, Encoding: options.Encoding,
	}
	// Why a send failed is told by the answer.
	for upload.Send(piece) == nil {
		data, err := io.ReadAll(io.LimitReader(content, uploadPieceBytes))
		if err != nil {
			return Document{}, "", Errorf(InvalidArgument, "Cannot read %s: %w", name, err)
		}
		if len(data) == 0 {
			break
		}
		piece = &pb.ImportDocumentRequest{Content: data}
	}
	added, err := upload.CloseAndRecv()
	if err != nil {
		return Document{}, "", err
	}
	return toDocument(added.Document), added.GetOperationId(), nil
}

// Get gives the document as it is now.
func (i Imports) Get(ctx context.Context, id string) (Document, error) {
	return converting(toDocument)(i.rpc.GetDocument(ctx, &pb.GetDocumentRequest{Id: id, StackId: i.stackID}))
}

// Wait gives the document once it is ready, or fails as its import did.
func (i Imports) Wait(ctx context.Context, id string) (Document, error) {
	return converting(toDocument)(i.rpc.GetDocument(ctx, &pb.GetDocumentRequest{Id: id, StackId: i.stackID, Wait: true}))
}

// List goes from the newest, and fetches each page as the loop reaches it. An error is the last item.
func (i Imports) List(ctx context.Context) iter.Seq2[Document, error] {
	return paged(toDocument, func(token string) ([]*pb.Document, string, error) {
		page, err := i.rpc.ListDocuments(ctx, &pb.ListDocumentsRequest{StackId: i.stackID, PageToken: token})
		return page.GetDocuments(), page.GetNextPageToken(), err
	})
}

// Delete takes its chunks too. Only its source and the operator may.
func (i Imports) Delete(ctx context.Context, id string) error {
	_, err := i.rpc.DeleteDocument(ctx, &pb.DeleteDocumentRequest{Id: id, StackId: i.stackID})
	return err
}

func toDocument(d *pb.Document) Document {
	return Document{d.Id, d.Name, d.Format, int(d.SizeBytes), d.State, int(d.ChunkCount), d.Source, d.CreatedAt.AsTime(), strings.Join(d.Warnings, "\n")}
}
