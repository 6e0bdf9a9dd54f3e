use askbridge_testkit::{AGENT_TOKEN, Bridge, Say, Team};
use serde_json::json;

use crate::BINARY;

#[tokio::test]
async fn an_answer_on_any_platform_closes_all_three_cards() {
    let team = Team::on_all_three().await;
    let mut bridge = Bridge::start(BINARY, &team.config()).await;
    let agent = bridge.api(AGENT_TOKEN);
    for (binding, crash) in [
        ("ops", false),
        ("ops_text", false),
        ("ops", true),
        ("ops_text", true),
    ] {
        for here in &team.platforms {
            let options = ["Staging", "Production"];
            let request =
                json!({"question": "Deploy where?", "options": options, "binding": binding});
            let ask = crate::scene::sent(&agent, &agent.ask(request).await).await;
            for platform in &team.platforms {
                platform.card(&ask, "2. Production").await;
            }
            if crash {
                bridge.crash().await;
            }
            let card = here.card(&ask, "2. Production").await;
            let via = if binding == "ops" {
                assert!(here.press(&here.ana, &card, "2. Production").await);
                "button"
            } else {
                here.stand_in.say(Say::new(&here.ana, &here.shared, "2"));
                "text"
            };
            let ask = agent.settled(&ask).await;
            assert_eq!(ask["answers"][0]["selected"], json!(["Production"]));
            let account = here.account(&here.ana);
            let ana = json!([{"person": "ana", "account": account, "name": "Ana", "via": via}]);
            assert_eq!(ask["answered_by"], ana);
            for platform in &team.platforms {
                let closed = platform.card(&ask, "Answered by Ana").await;
                assert_eq!(closed.controls, []);
                assert_eq!(platform.world().violations(), [""; 0]);
            }
        }
    }
}
