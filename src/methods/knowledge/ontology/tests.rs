//! Class expressions on graphs whose answer is known, and ontologies that must be refused.

use oxigraph::model::NamedNode;
use oxigraph::model::vocab::rdf;
use oxigraph::sparql::QuerySolution;

use super::*;
use crate::methods::knowledge::terms::text;

const PREFIXES: &str = "@prefix : <urn:test#> . @prefix kb: <urn:pointbench:core#> .
    @prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
    @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .\n";

fn read(turtle: &str) -> Result<Ontology, KnowledgeError> {
    Ontology::parse(format!("{PREFIXES}{turtle}").as_bytes(), "mine.ttl")
}

fn defining(expression: &str) -> String {
    format!(":C a owl:Class ; owl:equivalentClass {expression} .")
}

/// Those of a, b, c and d that belong to `expression`.
fn members(expression: &str) -> String {
    let facts = r#":a a kb:Plane ; kb:consistsOf :a ; kb:hasHeight 3e0 ; kb:touches :b, :c .
        :b a kb:Line ; kb:hasHeight 1e0 ; kb:touches :a .
        :c a kb:Line ; kb:hasHeight "tall\" } #" ; kb:touches :b ."#;
    let ontology = read(&(defining(expression) + facts)).unwrap();
    let (graph, mut rows) = (ontology.to_graph().unwrap(), Vec::new());
    let is_ours = |rule: &&Rule| rule.class.as_str().starts_with("urn:test#C");
    // The nested parts come first, and the class itself last.
    for rule in ontology.rules.iter().filter(is_ours) {
        assert!(rule.definition.hops() <= 1);
        let subjects = "<urn:test#a> <urn:test#b> <urn:test#c> <urn:test#d>";
        rows = graph.select(&rule.definition.query(subjects)).unwrap();
        let member = |row: &QuerySolution| NamedNode::try_from(row[0].clone()).unwrap();
        let typed = |node| Triple::new(node, rdf::TYPE, rule.class.clone());
        graph.add(rows.iter().map(member).map(typed)).unwrap();
    }
    let mut names: Vec<_> = rows.iter().map(|row| text(&row["x0"])).collect();
    names.sort();
    names.concat()
}

#[test]
fn each_construct_selects_its_members_in_a_closed_world() {
    let range =
        |facet| format!("[ owl:onDatatype xsd:double ; owl:withRestrictions ( [ xsd:{facet} ] ) ]");
    let height = |rest: String| format!("[ owl:onProperty kb:hasHeight ; owl:{rest} ]");
    let touches = |rest| format!("[ owl:onProperty kb:touches ; owl:{rest} ]");
    for (expression, expected) in [
        ("[ owl:complementOf kb:Line ]".to_owned(), "ad"),
        ("[ owl:unionOf ( kb:Line kb:Plane ) ]".to_owned(), "abc"),
        (
            "[ owl:intersectionOf ( kb:Line [ owl:oneOf ( :a :b ) ] ) ]".to_owned(),
            "b",
        ),
        (touches("someValuesFrom kb:Line"), "ac"),
        (touches("allValuesFrom kb:Line"), "acd"),
        (touches("hasValue :a"), "b"),
        (touches("minCardinality 0"), "abcd"),
        (touches("minCardinality 2"), "a"),
        (touches("maxCardinality 1"), "bcd"),
        (touches("cardinality 0"), "d"),
        (touches("qualifiedCardinality 1 ; owl:onClass kb:Line"), "c"),
        (
            touches("maxQualifiedCardinality 0 ; owl:onClass kb:Line"),
            "bd",
        ),
        (
            touches("someValuesFrom [ owl:onProperty kb:touches ; owl:minCardinality 2 ]"),
            "b",
        ),
        (
            height(format!("someValuesFrom {}", range("minInclusive 3"))),
            "a",
        ),
        (
            height(format!("someValuesFrom {}", range("minExclusive 3"))),
            "",
        ),
        (
            height(format!("allValuesFrom {}", range("maxExclusive 3"))),
            "bd",
        ),
        (
            height(format!(
                "qualifiedCardinality 1 ; owl:onDataRange {}",
                range("maxInclusive 3")
            )),
            "ab",
        ),
        (height("hasValue 1".to_owned()), "b"),
        (height(r#"hasValue "tall\" } #""#.to_owned()), "c"),
    ] {
        assert_eq!(members(&expression), expected, "{expression}");
    }
}

#[test]
fn the_deepest_expression_that_is_allowed_is_answered() {
    let opening = "[ owl:onProperty kb:consistsOf ; owl:minQualifiedCardinality 1 ; owl:onClass ";
    assert_eq!(
        members(&format!("{}kb:Plane{}", opening.repeat(8), " ]".repeat(8))),
        "a"
    );
}

#[test]
fn nested_relations_are_derived_one_hop_at_a_time() {
    let hop = "[ owl:onProperty kb:touches ; owl:someValuesFrom ";
    for (depth, expected) in [(1, "b"), (2, "ac"), (3, "ab"), (4, "abc"), (8, "abc")] {
        let chain = format!("{}kb:Plane{}", hop.repeat(depth), " ]".repeat(depth));
        assert_eq!(members(&chain), expected, "{depth} hops");
    }
}

#[test]
fn bad_ontologies_are_refused_by_name() {
    let algorithm = |rest| format!(":x a kb:Algorithm ; kb:implementation \"clusters\" ; {rest} .");
    let nested = format!(
        "{}kb:Line{}",
        "[ owl:complementOf ".repeat(5000),
        " ]".repeat(5000)
    );
    for (turtle, expected) in [
        (":a :b".to_owned(), "line 4"),
        (
            defining("[ owl:onProperty kb:hasHieght ; owl:hasValue 1 ]"),
            "`hasHieght`; the nearest is `hasHeight`",
        ),
        (
            defining("[ owl:onProperty kb:touches ; owl:hasSelf true ]"),
            "`owl:hasSelf` is not supported",
        ),
        (
            defining("[ owl:complementOf kb:Lime ]"),
            "class `C`: unknown class `Lime`",
        ),
        (
            defining("[ owl:onProperty kb:isTakenFor ; owl:hasValue :Tre ]"),
            "unknown class `Tre`",
        ),
        (
            defining("[ owl:onProperty kb:touches ; owl:minCardinality -1 ]"),
            "must be a whole number",
        ),
        (defining("[ owl:unionOf () ]"), "at least one item"),
        (
            defining("[ owl:onProperty kb:touches ; owl:someValuesFrom :C ]"),
            "`C` form a cycle",
        ),
        (
            defining(":D") + ":D a owl:Class ; owl:equivalentClass :C .",
            "`C`, `D` form a cycle",
        ),
        (
            defining("_:a") + "_:a owl:complementOf _:a .",
            "or is a cycle",
        ),
        (defining(&nested), "nested more than 8 deep"),
        (
            ":C a owl:Class ; rdfs:subClassOf :D . :D a owl:Class ; rdfs:subClassOf :C ."
                .to_owned(),
            "cycle through `D`",
        ),
        (
            ":C a owl:Class ; rdfs:subClassOf [ owl:complementOf kb:Line ] .".to_owned(),
            "(not Line) is not supported",
        ),
        (
            "kb:touches a owl:TransitiveProperty .".to_owned(),
            "`owl:TransitiveProperty` is not supported",
        ),
        (
            ":o owl:imports <urn:elsewhere> .".to_owned(),
            "nothing is downloaded",
        ),
        (algorithm("kb:suits kb:Volume"), "`clusters` needs kb:gap"),
        (
            algorithm("kb:gap 0"),
            "`gap` must be from 0.001 to 1000, not 0",
        ),
        (
            algorithm("kb:gap \"2 *\""),
            "neither a number nor an expression",
        ),
        (algorithm("kb:gap 1 ; kb:angle 5"), "does not take kb:angle"),
        (
            algorithm("kb:gap 1 ; kb:follows :y"),
            "`y` is not an algorithm",
        ),
        (
            algorithm("kb:gap 1 ; kb:needs kb:Normals"),
            "needs `Normals`, which no algorithm yields",
        ),
        (
            algorithm("kb:gap 1 ; kb:needs kb:Segments ; kb:yields kb:Segments"),
            "algorithms `x` form a cycle",
        ),
        ("#".repeat(1 << 20), "at most 1048576 bytes"),
    ] {
        let message = read(&turtle).err().expect(expected).to_string();
        assert!(
            message.starts_with("mine.ttl: ") && message.contains(expected),
            "{message}"
        );
    }
}

#[test]
fn the_scenes_classes_choose_the_ontology() {
    for (classes, name) in [
        ("car,bush,tree,ground,streetlight,building", "street"),
        ("car,vegetation,ground,pole,building", "street"),
        ("foliage,wire,pole,ground,facade", "oakland"),
        (
            "man-made terrain,natural terrain,vegetation,buildings,hardscape,artefacts,cars",
            "semantic3d",
        ),
        (
            "ceiling,floor,wall,beam,column,window,door,table,chair,sofa,bookcase,board,clutter",
            "indoor",
        ),
    ] {
        let classes: Vec<_> = classes.split(',').map(String::from).collect();
        assert_eq!(
            Ontology::covering(&classes).unwrap()[0].origin,
            format!("ontology `{name}`")
        );
    }
    let message = Ontology::covering(&["boat".to_owned()])
        .err()
        .unwrap()
        .to_string();
    assert!(message.contains("covers the classes boat"));
}

#[test]
fn queries_are_bounded_and_reach_no_service() {
    let graph = read("").unwrap().to_graph().unwrap();
    let answer = |sparql: &str| {
        let mut output = Vec::new();
        graph
            .answer(sparql, &mut output)
            .map(|()| String::from_utf8(output).unwrap())
    };
    let nested = |depth| {
        format!(
            "ASK {{ FILTER{}true{} }}",
            "(".repeat(depth),
            ")".repeat(depth)
        )
    };
    assert_eq!(answer(&nested(11)).unwrap(), "true\n");
    assert_eq!(
        answer(&format!("ASK {{ FILTER(0{} > 0) }}", "+1".repeat(1000))).unwrap(),
        "true\n"
    );
    assert!(
        answer(&nested(12))
            .unwrap_err()
            .to_string()
            .contains("12 deep")
    );
    let message = answer("ASK { SERVICE <urn:elsewhere> { ?s ?p ?o } }")
        .unwrap_err()
        .to_string();
    assert!(message.contains("is not supported"), "{message}");
}

#[test]
fn rows_are_written_as_they_are_found() {
    let graph = read("").unwrap().to_graph().unwrap();
    // Over 10¹⁰ rows, of which the output takes the first few.
    let join = "{ ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l }";
    for form in ["SELECT *", "CONSTRUCT { [] rdf:value ?a }"] {
        let mut output = [0; 4096];
        let result = graph.answer(&format!("{form} {join}"), &mut output[..]);
        assert!(matches!(result, Err(KnowledgeError::Output(_))));
        assert!(String::from_utf8_lossy(&output).lines().count() > 3 && output[4095] != 0);
    }
}
