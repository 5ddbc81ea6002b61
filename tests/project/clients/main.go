// Drives a service through the client that openapi-generator writes. Arguments: the URL, a key and a table.
package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"

	"rowkin"
)

func must[T any](value T, _ *http.Response, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	configuration := rowkin.NewConfiguration()
	configuration.Servers = rowkin.ServerConfigurations{{URL: os.Args[1]}}
	api := rowkin.NewAPIClient(configuration)
	caller := context.WithValue(context.Background(), rowkin.ContextAccessToken, os.Args[2])
	run := func(request rowkin.Request) rowkin.Result {
		job := must(api.JobsAPI.SubmitJob(caller).Request(request).Execute())
		for job.Status == "queued" || job.Status == "running" {
			job = must(api.JobsAPI.GetJob(caller, job.Id).Prefer("wait=20").Execute())
		}
		return job.GetResult()
	}

	table, err := os.Open(os.Args[3])
	if err != nil {
		panic(err)
	}
	dataset := must(api.DatasetsAPI.UploadDataset(caller).Body(table).Execute())
	sweep := run(rowkin.SweepJobAsRequest(rowkin.NewSweepJob(dataset.Id, "sweep")))
	fmt.Println("groups", sweep.GetRecommended().K)

	tree := rowkin.NewClusterJob(dataset.Id, "cluster", rowkin.HierarchicalAsAlgorithm(rowkin.NewHierarchical("hierarchical")))
	tree.SetK(3)
	tree.SetSeed(1<<32 - 1)
	id := run(rowkin.ClusterJobAsRequest(tree)).Candidates[0].ClusteringId
	fmt.Println("largest", must(api.ClusteringsAPI.GetClustering(caller, id).Execute()).Clusters[0].Size)
	fmt.Println("merges", len(must(api.ClusteringsAPI.GetHierarchy(caller, id).Execute()).Dendrogram.Merges))
	fmt.Println("lines", strings.Count(must(api.ClusteringsAPI.DownloadLabels(caller, id).Execute()), "\n"))

	var x, y any = 100.5, 0
	rows := rowkin.NewNewRows([]map[string]*any{{"x": &x, "y": &y}})
	fmt.Println("cluster", *must(api.ClusteringsAPI.AssignRows(caller, id).NewRows(*rows).Execute()).Assignments[0].Cluster.Get())

	_, _, err = api.JobsAPI.GetJob(caller, "job_none").Execute()
	fmt.Println("status", err.(*rowkin.GenericOpenAPIError).Model().(rowkin.Problem).Status)
}
