package s3

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/aws-sdk-go-v2/service/sts/types"
	"github.com/google/uuid"

	"deltad/objectstore/internal/remote"
)

// anyRole stands where the SDK demands a role that the store, as MinIO does, ignores.
const anyRole = "arn:aws:iam::000000000000:role/deltad"

// Lend asks STS for a session under a policy of its own.
func (b *bucket) Lend(ctx context.Context, prefix string) (remote.Loan, error) {
	if b.options.Anonymous {
		return remote.Loan{}, remote.ErrNothingToLend
	} else if strings.ContainsAny(prefix, "*?$") {
		return remote.Loan{}, fmt.Errorf("%w: a policy would take the *, ? or $ in the table's location for a pattern", remote.ErrCannotLend)
	}
	keys, err := b.session(ctx, b.readPolicy(prefix))
	if err != nil {
		return remote.Loan{}, err
	} else if keys == nil || aws.ToString(keys.SessionToken) == "" {
		return remote.Loan{}, fmt.Errorf("%w: the store's STS gave no session", remote.ErrCannotLend)
	}
	loan := remote.Loan{
		Expires: aws.ToTime(keys.Expiration), AccessKeyID: aws.ToString(keys.AccessKeyId),
		SecretAccessKey: aws.ToString(keys.SecretAccessKey), SessionToken: *keys.SessionToken,
	}
	if err := b.proveNarrow(ctx, loan, prefix); err != nil {
		return remote.Loan{}, err
	}
	return loan, nil
}

func (b *bucket) readPolicy(prefix string) string {
	type condition struct {
		StringLike struct {
			Prefix  string `json:"s3:prefix,omitempty"`
			Service string `json:"kms:ViaService,omitempty"`
		}
	}
	type statement struct {
		Effect, Action, Resource string
		Condition                condition `json:",omitzero"`
	}
	resource := "arn:" + partitionOf(b.client.Options().Region) + ":s3:::" + *b.name
	list := statement{Effect: "Allow", Action: "s3:ListBucket", Resource: resource}
	list.Condition.StringLike.Prefix = prefix + "*"
	statements := []statement{{Effect: "Allow", Action: "s3:GetObject", Resource: resource + "/" + prefix + "*"}, list}
	if b.client.Options().BaseEndpoint == nil { // for objects that are encrypted with a key of KMS
		decrypt := statement{Effect: "Allow", Action: "kms:Decrypt", Resource: "*"}
		decrypt.Condition.StringLike.Service = "s3.*"
		statements = append(statements, decrypt)
	}
	policy, _ := json.Marshal(struct { // it holds only text
		Version   string
		Statement []statement
	}{"2012-10-17", statements})
	return string(policy)
}

func partitionOf(region string) string {
	if strings.HasPrefix(region, "cn-") {
		return "aws-cn"
	} else if strings.HasPrefix(region, "us-gov-") {
		return "aws-us-gov"
	}
	return "aws"
}

func (b *bucket) session(ctx context.Context, policy string) (*types.Credentials, error) {
	own := b.client.Options()
	options := sts.Options{Region: own.Region, Credentials: own.Credentials, HTTPClient: remote.Client, BaseEndpoint: own.BaseEndpoint}
	if b.options.STSEndpoint != "" {
		options.BaseEndpoint = &b.options.STSEndpoint
	}
	client, name, seconds := sts.New(options), "deltad", int32(remote.LoanPeriod.Seconds())
	if b.options.RoleARN == "" && own.BaseEndpoint == nil {
		out, err := client.GetFederationToken(ctx, &sts.GetFederationTokenInput{Name: &name, Policy: &policy, DurationSeconds: &seconds})
		if err != nil {
			return nil, fmt.Errorf("%w (unless the server has the keys of an IAM user, the bucket's entry needs a role-arn)", err)
		}
		return out.Credentials, nil
	}
	out, err := client.AssumeRole(ctx, &sts.AssumeRoleInput{
		RoleArn: new(cmp.Or(b.options.RoleARN, anyRole)), RoleSessionName: &name, Policy: &policy, DurationSeconds: &seconds,
	})
	if err != nil {
		return nil, err
	}
	return out.Credentials, nil
}

// proveNarrow makes sure, once, that the store holds a session to its policy. Some compatible stores ignore that.
func (b *bucket) proveNarrow(ctx context.Context, loan remote.Loan, prefix string) error {
	if b.narrows.Load() {
		return nil
	}
	borrower := &bucket{name: b.name, client: s3.New(b.client.Options(), func(o *s3.Options) {
		o.Credentials = credentials.NewStaticCredentialsProvider(loan.AccessKeyID, loan.SecretAccessKey, loan.SessionToken)
	})}
	// Deleting what is not there changes nothing, and succeeds for whoever may write.
	err := borrower.deleteOne(ctx, prefix+".deltad-probe-"+uuid.NewString())
	if err == nil {
		return fmt.Errorf("%w: the store lets them write, whatever their policy says", remote.ErrCannotLend)
	} else if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	b.narrows.Store(true)
	return nil
}
