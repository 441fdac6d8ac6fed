package azure

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/service"

	"deltad/objectstore/internal/remote"
)

// clockSkew is how far Azure's clock may be behind ours.
const clockSkew = 5 * time.Minute

// Lend signs a SAS for a directory. An account without a hierarchical namespace has nothing between one blob and the whole
// container, so none is made for that.
func (b *bucket) Lend(ctx context.Context, prefix string) (remote.Loan, error) {
	if b.key == nil && b.identity == nil {
		return remote.Loan{}, fmt.Errorf("%w: a SAS can be made only with the account's key or an identity", remote.ErrCannotLend)
	}
	if account, err := b.client.GetAccountInfo(ctx, nil); err != nil {
		return remote.Loan{}, translate(err)
	} else if hierarchical := account.IsHierarchicalNamespaceEnabled; hierarchical == nil || !*hierarchical {
		return remote.Loan{}, fmt.Errorf("%w: without a hierarchical namespace, a SAS cannot be bound to a folder", remote.ErrCannotLend)
	}
	now := time.Now().UTC().Truncate(time.Second)
	values := sas.BlobSignatureValues{
		Version: apiVersion, StartTime: now.Add(-clockSkew), ExpiryTime: now.Add(remote.LoanPeriod), ContainerName: b.name,
		Directory: strings.TrimSuffix(prefix, "/"), Permissions: (&sas.BlobPermissions{Read: true, List: true}).String(),
	}
	signed, err := b.sign(ctx, values)
	return remote.Loan{Expires: values.ExpiryTime, SAS: signed.Encode()}, err
}

func (b *bucket) sign(ctx context.Context, values sas.BlobSignatureValues) (sas.QueryParameters, error) {
	if b.key != nil {
		return values.SignWithSharedKey(b.key)
	}
	period := service.KeyInfo{Start: new(values.StartTime.Format(sas.TimeFormat)), Expiry: new(values.ExpiryTime.Format(sas.TimeFormat))}
	delegation, err := b.identity.GetUserDelegationCredential(ctx, period, nil)
	if err != nil {
		return sas.QueryParameters{}, translate(err)
	}
	values.Version = "" // the SDK signs the fields of its own version
	return values.SignWithUserDelegation(delegation)
}
