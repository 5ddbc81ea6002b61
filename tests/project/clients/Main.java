// Drives a service through the client that openapi-generator writes. Arguments: the URL and a table.
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.openapitools.client.ApiClient;
import org.openapitools.client.ApiException;
import org.openapitools.client.api.ClusteringsApi;
import org.openapitools.client.api.JobsApi;
import org.openapitools.client.model.*;

public class Main {
  static Result run(JobsApi jobs, Request request) throws ApiException {
    Job job = jobs.submitJob(request, null, null);
    while (job.getFinishedAt() == null) {
      job = jobs.getJob(job.getId(), "wait=20");
    }
    return job.getResult();
  }

  // The generated `uploadDataset` sends the file's name in place of its content.
  static Dataset upload(ApiClient api, Path table) throws Exception {
    HttpRequest request = HttpRequest.newBuilder(URI.create(api.getBaseUri() + "/v1/datasets"))
        .POST(HttpRequest.BodyPublishers.ofFile(table))
        .build();
    String reply = api.getHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body();
    return api.getObjectMapper().readValue(reply, Dataset.class);
  }

  public static void main(String[] arguments) throws Exception {
    ApiClient api = new ApiClient();
    api.updateBaseUri(arguments[0]);
    JobsApi jobs = new JobsApi(api);
    ClusteringsApi clusterings = new ClusteringsApi(api);

    String dataset = upload(api, Path.of(arguments[1])).getId();
    System.out.println("groups " + run(jobs, new Request(new SweepJob().datasetId(dataset))).getRecommended().getK());

    ClusterJob tree = new ClusterJob().datasetId(dataset).algorithm(new Algorithm(new Hierarchical())).k(3L);
    String id = run(jobs, new Request(tree)).getCandidates().get(0).getClusteringId();
    System.out.println("largest " + clusterings.getClustering(id).getClusters().get(0).getSize());
    System.out.println("merges " + clusterings.getHierarchy(id, null, null, null).getDendrogram().getMerges().size());
    System.out.println("lines " + clusterings.downloadLabels(id, null, null, null).lines().count());

    NewRows rows = new NewRows().rows(List.of(Map.of("x", 100.5, "y", 0)));
    System.out.println("cluster " + clusterings.assignRows(id, rows).getAssignments().get(0).getCluster());

    try {
      jobs.getJob("job_none", null);
    } catch (ApiException refusal) {
      System.out.println("status " + refusal.getCode());
    }
  }
}
