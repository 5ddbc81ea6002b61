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

  // The generated methods treat every body as JSON, so files go through the client's HttpClient.
  static String send(ApiClient api, String path, HttpRequest.Builder request) throws Exception {
    request.uri(URI.create(api.getBaseUri() + path));
    return api.getHttpClient().send(request.build(), HttpResponse.BodyHandlers.ofString()).body();
  }

  public static void main(String[] arguments) throws Exception {
    ApiClient api = new ApiClient();
    api.updateBaseUri(arguments[0]);
    JobsApi jobs = new JobsApi(api);
    ClusteringsApi clusterings = new ClusteringsApi(api);

    HttpRequest.Builder upload = HttpRequest.newBuilder().POST(HttpRequest.BodyPublishers.ofFile(Path.of(arguments[1])));
    String dataset = api.getObjectMapper().readValue(send(api, "/v1/datasets", upload), Dataset.class).getId();
    System.out.println("groups " + run(jobs, new Request(new SweepJob().datasetId(dataset))).getRecommended().getK());

    ClusterJob tree = new ClusterJob().datasetId(dataset).algorithm(new Algorithm(new Hierarchical())).k(3L);
    String id = run(jobs, new Request(tree)).getCandidates().get(0).getClusteringId();
    System.out.println("largest " + clusterings.getClustering(id).getClusters().get(0).getSize());
    System.out.println("merges " + clusterings.getHierarchy(id, null, null, null).getDendrogram().getMerges().size());
    String labels = send(api, "/v1/clusterings/" + id + "/labels", HttpRequest.newBuilder());
    System.out.println("lines " + labels.lines().count());

    NewRows rows = new NewRows().rows(List.of(Map.of("x", 100.5, "y", 0)));
    System.out.println("cluster " + clusterings.assignRows(id, rows).getAssignments().get(0).getCluster());

    try {
      jobs.getJob("job_none", null);
    } catch (ApiException refusal) {
      System.out.println("status " + refusal.getCode());
    }
  }
}
