import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HashSet;
import java.util.Map;
import org.apache.ranger.authorization.hadoop.config.RangerPluginConfig;
import org.apache.ranger.authorization.utils.JsonUtils;
import org.apache.ranger.plugin.contextenricher.RangerTagRetriever;
import org.apache.ranger.plugin.model.RangerPolicy;
import org.apache.ranger.plugin.policyengine.RangerAccessRequestImpl;
import org.apache.ranger.plugin.policyengine.RangerAccessResourceImpl;
import org.apache.ranger.plugin.policyengine.RangerPluginContext;
import org.apache.ranger.plugin.policyengine.RangerPolicyEngineImpl;
import org.apache.ranger.plugin.util.ServicePolicies;
import org.apache.ranger.plugin.util.ServiceTags;

/** Reads one question in JSON from each line, and prints whether Ranger's policy engine masks that column. */
public class MaskingVerdicts {
    public static class Question {
        public ServicePolicies policies;
        public ServiceTags tags;
        public Map<String, Object> column;
    }

    /** Gives the engine the question's tags, where a plug-in would download them. */
    public static class Retriever extends RangerTagRetriever {
        static volatile ServiceTags tags;

        @Override
        public void init(Map<String, String> options) {}

        @Override
        public ServiceTags retrieveTags(long lastKnownVersion, long lastActivationTime) {
            return tags;
        }
    }

    public static void main(String[] args) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            try {
                System.out.println(isMasked(JsonUtils.getMapper().readValue(line, Question.class)));
            } catch (Exception | LinkageError failure) {
                failure.printStackTrace();
                System.out.println("failed");
            }
        }
    }

    private static boolean isMasked(Question question) {
        ServicePolicies policies = question.policies;
        Retriever.tags = question.tags;
        policies.getTagPolicies().getServiceDef().getContextEnrichers().get(0).getEnricherOptions()
                .put("tagRetrieverClassName", Retriever.class.getName());
        RangerPluginConfig config = new RangerPluginConfig(
                policies.getServiceDef().getName(), policies.getServiceName(), "tests", null, null, null);
        RangerPolicyEngineImpl engine = new RangerPolicyEngineImpl(policies, new RangerPluginContext(config), null);
        try {
            RangerAccessRequestImpl request = new RangerAccessRequestImpl(
                    new RangerAccessResourceImpl(question.column), "select", "analyst", new HashSet<>(), null);
            return engine.evaluatePolicies(request, RangerPolicy.POLICY_TYPE_DATAMASK, null).isMaskEnabled();
        } finally {
            engine.releaseResources(true);
        }
    }
}
